#include "lockprof/agent/server.h"

#include "lockprof/agent/label_sets.h"
#include "lockprof/base/clock.h"
#include "lockprof/base/guard.h"
#include "lockprof/base/moment.h"
#include "lockprof/pprof/pprof.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <stdatomic.h>

enum {
    MAX_CONNECTIONS = 512,
    MAX_REQUEST_BYTES = 32768,
    IDLE_TIMEOUT_S = 10,
    MAX_PULLS = 8,
    MAX_PULL_S = 3600,
    /* Every pull reads all processes, so pulls are paced to leave the rounds their turn. */
    PULL_SPACING_US = 250000,
    STOP_CHECK_MS = 200,
};

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct server {
    struct server_sources sources;
    struct MHD_Daemon *daemon;
    struct label_sets *label_sets;
    atomic_bool stopping;
    GMutex mutex; /* guards the rest */
    unsigned pulls;
    int64_t next_pull_us;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const void *body, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    /* With this, `go tool pprof` shows the text of an error. */
    if (status != MHD_HTTP_OK)
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned status, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    return respond(connection, status, PLAIN_TEXT, line, strlen(line));
}

/* False if the client left or the server is stopping first. */
static bool sleep_until(const struct server *server, struct MHD_Connection *connection,
                        int64_t due_us)
{
    struct pollfd client = {
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        POLLRDHUP, 0};
    for (int64_t left_us; (left_us = due_us - g_get_monotonic_time()) > 0;)
        if (server->stopping || poll(&client, 1, (int)MIN(left_us / 1000 + 1, STOP_CHECK_MS)) > 0)
            return false;
    return true;
}

/* When this pull may start, or 0 if there are too many. */
static int64_t admit_pull(struct server *server)
{
    GUARD(&server->mutex);
    int64_t now_us = g_get_monotonic_time(), turn_us = MAX(server->next_pull_us, now_us);
    if (server->pulls == MAX_PULLS || turn_us - now_us > MAX_PULLS * PULL_SPACING_US)
        return 0;
    server->pulls++;
    server->next_pull_us = turn_us + PULL_SPACING_US;
    return turn_us;
}

static void release_pull(struct server *server)
{
    GUARD(&server->mutex);
    server->pulls--;
}

/* As in Go, totals have the time of the pull and no duration. False if it was given up. */
static bool fill_window(struct server *server, struct MHD_Connection *connection,
                        struct window *window, int64_t turn_us, struct span *stamp)
{
    struct collector *collector = server->sources.collector;
    if (!sleep_until(server, connection, turn_us))
        return false;
    if (stamp->duration_ns == 0) {
        collector_read_totals(collector, window);
        stamp->start_ns = moment_now_ns();
        return true;
    }
    collector_open_window(collector, window);
    stamp->start_ns = moment_now_ns();
    bool waited =
        sleep_until(server, connection, g_get_monotonic_time() + stamp->duration_ns / 1000);
    collector_close_window(collector, window);
    return waited;
}

static enum MHD_Result serve_pull(struct server *server, struct MHD_Connection *connection,
                                  enum pprof_shape shape)
{
    const char *seconds = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds");
    int64_t duration_ns = 0;
    if (seconds &&
        !duration_parse("seconds", seconds, 1000000, MAX_PULL_S * SECOND_NS, &duration_ns, NULL))
        return say(connection, MHD_HTTP_BAD_REQUEST, "seconds must be above 0 and at most 3600");
    const char *labels = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "labels");
    if (labels && strcmp(labels, "all") != 0)
        return say(connection, MHD_HTTP_BAD_REQUEST, "labels must be 'all', or be left out");
    int64_t turn_us = admit_pull(server);
    if (turn_us == 0)
        return say(connection, MHD_HTTP_TOO_MANY_REQUESTS, "too many profiles are being pulled");

    struct window window = {
        .service = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "service"),
        .profile = profile_new()};
    struct span stamp = {.duration_ns = duration_ns};
    bool is_filled = fill_window(server, connection, &window, turn_us, &stamp);
    if (is_filled && shape == PPROF_CONTENTION && !labels)
        label_sets_bound(server->label_sets, window.service, &window.profile);
    g_autoptr(GBytes) file = is_filled ? pprof_encode_reply(window.profile, shape, stamp) : NULL;
    profile_free(window.profile);
    release_pull(server);
    if (!file)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                   "the agent is stopping, or the client closed its side");
    return respond(connection, MHD_HTTP_OK, "application/octet-stream",
                   g_bytes_get_data(file, NULL), g_bytes_get_size(file));
}

/* Prometheus, and the scrapers that follow it, send their time-out. NULL for any other client. */
static char *name_scraper(struct MHD_Connection *connection)
{
    if (!MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
                                     "X-Prometheus-Scrape-Timeout-Seconds"))
        return NULL;
    const struct sockaddr *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char host[NI_MAXHOST] = "";
    getnameinfo(address,
                address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                               : sizeof(struct sockaddr_in),
                host, sizeof host, NULL, 0, NI_NUMERICHOST);
    const char *program =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_USER_AGENT);
    return g_strdup_printf("%s %.100s", host, program ?: "");
}

/* Answering at the first call makes the library close the connection without reading a body. */
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, G_GNUC_UNUSED const char *version,
                             G_GNUC_UNUSED const char *body, G_GNUC_UNUSED size_t *body_size,
                             G_GNUC_UNUSED void **request)
{
    struct server *server = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served");
    if (strcmp(path, "/metrics") == 0) {
        g_autofree char *scraper = name_scraper(connection);
        g_autoptr(GString) text = server->sources.metrics(server->sources.context, scraper);
        return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                       text->str, text->len);
    }
    if (strcmp(path, "/debug/pprof/mutex") == 0)
        return serve_pull(server, connection, PPROF_WHOLE);
    if (strcmp(path, "/debug/pprof/contention") == 0)
        return serve_pull(server, connection, PPROF_CONTENTION);
    return say(connection, strcmp(path, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
               "lockprof agent serves /metrics, /debug/pprof/mutex?seconds=N and "
               "/debug/pprof/contention");
}

struct server *server_start(int listen_fd, const struct server_sources *sources, GError **error)
{
    struct server *server = g_new0(struct server, 1);
    server->sources = *sources;
    server->label_sets = label_sets_new();
    g_mutex_init(&server->mutex);
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        serve, server, MHD_OPTION_LISTEN_SOCKET, listen_fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_REQUEST_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (server->daemon)
        return server;
    fail(error, "cannot start the HTTP server; is there a limit on threads or open files?");
    server_stop(server);
    return NULL;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    server->stopping = true;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    label_sets_free(server->label_sets);
    g_mutex_clear(&server->mutex);
    g_free(server);
}
