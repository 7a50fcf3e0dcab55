#include "lockprof/agent/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <unistd.h>

static struct addrinfo *resolve(const char *address, GError **error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    size_t length = colon ? (size_t)(colon - address) : 0;
    bool bracketed = length > 2 && address[0] == '[' && address[length - 1] == ']';
    g_autofree char *host = bracketed ? g_strndup(address + 1, length - 2)
                            : length  ? g_strndup(address, length)
                                      : g_strdup("127.0.0.1");
    if (!g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL) ||
        (!bracketed && strchr(host, ':'))) {
        fail(error, "--listen '%s' is not PORT, HOST:PORT or [IPV6]:PORT", address);
        return NULL;
    }
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int code = getaddrinfo(host, port, &hints, &found);
    if (code == 0)
        return found;
    fail(error, "cannot listen on %s: %s", address, gai_strerror(code));
    return NULL;
}

static char *name_of(int fd)
{
    struct sockaddr_storage own = {0};
    socklen_t size = sizeof own;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&own, &size) == 0)
        getnameinfo((struct sockaddr *)&own, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(own.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int listen_at(const char *address, char **bound, GError **error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return -1;
    /* Where "localhost" is both, more clients try IPv4. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found; each && chosen->ai_family != AF_INET;
         each = each->ai_next)
        if (each->ai_family == AF_INET)
            chosen = each;
    int fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, chosen->ai_addr, chosen->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
        *bound = name_of(fd);
    } else {
        fail(error, "cannot listen on %s: %s", address, g_strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}
