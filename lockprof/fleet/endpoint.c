#include "lockprof/fleet/endpoint.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/file.h"
#include "lockprof/base/moment.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

#define DEFAULT_DATABASE "lockprof"
#define DEFAULT_TIMEOUT "60"
#define CREDENTIALS_LIMIT_BYTES 65536
#define REDACTED "[hidden]"

void endpoint_options_clear(struct endpoint_options *options)
{
    g_free(options->url);
    g_free(options->database);
    g_free(options->credentials);
    g_free(options->ca_file);
    g_free(options->timeout);
}

static const char *flag_or_variable(const char *flag, const char *name, const char *fallback)
{
    g_autofree char *variable = g_strconcat("LOCKPROF_CLICKHOUSE_", name, NULL);
    const char *value = g_getenv(variable);
    if (flag)
        return flag;
    return value && *value ? value : fallback;
}

bool endpoint_is_given(const struct endpoint_options *options)
{
    return flag_or_variable(options->url, "URL", NULL) != NULL;
}

/* Returns false if `key` names no credential. A NULL `value` changes nothing. */
static bool set_credential(struct endpoint *endpoint, const char *key, const char *value)
{
    char **field = g_ascii_strcasecmp(key, "user") == 0       ? &endpoint->user
                   : g_ascii_strcasecmp(key, "password") == 0 ? &endpoint->password
                                                              : NULL;
    if (field && value) {
        g_free(*field);
        *field = g_strdup(value);
    }
    return field != NULL;
}

static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = g_strdup(text);
    curl_free(text);
    return copy;
}

/* Credentials leave the query string; the rest, which are ClickHouse settings, stay. */
static void read_parameters(struct endpoint *endpoint, const char *query, GString *kept)
{
    g_auto(GStrv) parameters = g_strsplit(query ? query : "", "&", -1);
    for (char **parameter = parameters; *parameter; parameter++) {
        g_auto(GStrv) pair = g_strsplit(*parameter, "=", 2);
        if (!pair[0])
            continue;
        g_autofree char *value =
            pair[1] ? g_uri_unescape_string(g_strdelimit(pair[1], "+", ' '), NULL) : NULL;
        if (!set_credential(endpoint, pair[0], value))
            g_string_append_printf(kept, "%s&", *parameter);
    }
}

/* libcurl has put an address in its usual form, and resolves these names to loopback itself. */
static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return g_regex_match_simple("^((.+\\.)?localhost\\.?|\\[::1]|\\[::ffff:127\\.[0-9.]+])$", host,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* The first variable that libcurl obeys for `scheme`, or NULL. It passes over HTTP_PROXY. */
static const char *proxy_variable(const char *scheme)
{
    static const char *const plain[] = {"http_proxy", "all_proxy", "ALL_PROXY", NULL};
    static const char *const secure[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
                                         NULL};
    const char *const *name = strcmp(scheme, "https") == 0 ? secure : plain;
    while (*name && !*(g_getenv(*name) ?: ""))
        name++;
    return *name;
}

/* Only libcurl knows how it reads no_proxy. A proxy's own credentials are left out. */
static char *describe_route(const struct endpoint *endpoint, const char *scheme)
{
    const char *variable = proxy_variable(scheme);
    const char *exempt = g_getenv("no_proxy") ?: g_getenv("NO_PROXY") ?: "";
    if (endpoint->is_loopback || !variable || strcmp(exempt, "*") == 0)
        return g_strdup(endpoint->shown);
    const char *proxy = g_getenv(variable), *after_credentials = strrchr(proxy, '@');
    return g_strdup_printf("%s (through the proxy %s of %s%s)", endpoint->shown,
                           after_credentials ? after_credentials + 1 : proxy, variable,
                           *exempt ? ", unless no_proxy exempts it" : "");
}

static bool read_parsed_url(struct endpoint *endpoint, CURLU *url, GError **error)
{
    g_autofree char *scheme = url_part(url, CURLUPART_SCHEME, 0);
    g_autofree char *host = url_part(url, CURLUPART_HOST, 0);
    g_autofree char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    g_autofree char *path = url_part(url, CURLUPART_PATH, 0);
    g_autofree char *query = url_part(url, CURLUPART_QUERY, 0);
    g_autofree char *fragment = url_part(url, CURLUPART_FRAGMENT, 0);
    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return fail(error, "the ClickHouse URL must start with http:// or https://");
    /* An unescaped '/', '?' or '#' in a password makes its first half look like a host and port. */
    if (fragment || strchr(path, '@') || (query && strchr(query, '@')))
        return fail(error, "the ClickHouse URL has a stray '@' or '#'; use --credentials for a "
                           "password, or percent-encode it");

    endpoint->user = url_part(url, CURLUPART_USER, CURLU_URLDECODE);
    endpoint->password = url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    endpoint->shown = g_strdup_printf("%s://%s:%s", scheme, host, port);
    endpoint->is_loopback = is_loopback(host);
    endpoint->route = describe_route(endpoint, scheme);
    GString *clean = g_string_new(NULL);
    g_string_printf(clean, "%s%s?", endpoint->shown, path);
    read_parameters(endpoint, query, clean);
    endpoint->url = g_string_free(clean, FALSE);
    return true;
}

static bool read_url(struct endpoint *endpoint, const char *text, GError **error)
{
    if (!text)
        return fail(error, "no server is named; give --clickhouse URL");
    CURLU *url = curl_url();
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    bool ok = code == CURLUE_OK
                  ? read_parsed_url(endpoint, url, error)
                  : fail(error, "the ClickHouse URL is not like http://HOST:8123 (%s)",
                         curl_url_strerror(code));
    curl_url_cleanup(url);
    return ok;
}

/* No message quotes the file: a bad line may well be a password. */
static bool read_credentials(struct endpoint *endpoint, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = file_read(path, CREDENTIALS_LIMIT_BYTES, error);
    if (!bytes)
        return false;
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text = g_strndup(size ? data : "", size);
    if (strlen(text) != size)
        return fail(error, "%s is not UTF-8 text; save it as that", path);
    g_auto(GStrv) lines = g_regex_split_simple(
        "\r\n|\r|\n", text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), G_REGEX_RAW, 0);
    bool found = false;
    for (unsigned i = 0; lines[i]; i++) {
        g_auto(GStrv) pair = g_strsplit(g_strstrip(lines[i]), "=", 2);
        if (!pair[0] || pair[0][0] == '#')
            continue;
        if (!pair[1] || !set_credential(endpoint, g_strstrip(pair[0]), g_strstrip(pair[1])))
            return fail(error, "%s:%u: expected 'user = ...' or 'password = ...'", path, i + 1);
        found = true;
    }
    return found || fail(error, "%s has no 'user = ...' or 'password = ...' line", path);
}

static bool read_options(struct endpoint *endpoint, const struct endpoint_options *options,
                         GError **error)
{
    if (!read_url(endpoint, flag_or_variable(options->url, "URL", NULL), error))
        return false;
    set_credential(endpoint, "user", flag_or_variable(NULL, "USER", NULL));
    set_credential(endpoint, "password", flag_or_variable(NULL, "PASSWORD", NULL));
    const char *credentials = flag_or_variable(options->credentials, "CREDENTIALS", NULL);
    if (credentials && !read_credentials(endpoint, credentials, error))
        return false;

    endpoint->database =
        g_strdup(flag_or_variable(options->database, "DATABASE", DEFAULT_DATABASE));
    if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]{0,99}\\z", endpoint->database, G_REGEX_RAW,
                              0))
        return fail(error,
                    "the database name '%s' must be a letter or '_', then up to 99 letters, "
                    "digits or '_'",
                    endpoint->database);
    endpoint->ca_file = g_strdup(flag_or_variable(options->ca_file, "CA_FILE", NULL));
    if (endpoint->ca_file && access(endpoint->ca_file, R_OK) != 0)
        return fail(error, "cannot read %s: %s", endpoint->ca_file, g_strerror(errno));
    return duration_parse("--timeout",
                          flag_or_variable(options->timeout, "TIMEOUT", DEFAULT_TIMEOUT),
                          SECOND_NS / 10, DAY_NS, &endpoint->timeout_ns, error);
}

struct endpoint *endpoint_new(const struct endpoint_options *options, GError **error)
{
    struct endpoint *endpoint = g_new0(struct endpoint, 1);
    if (read_options(endpoint, options, error))
        return endpoint;
    endpoint_free(endpoint);
    return NULL;
}

void endpoint_free(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    g_free(endpoint->url);
    g_free(endpoint->shown);
    g_free(endpoint->route);
    g_free(endpoint->database);
    g_free(endpoint->user);
    g_free(endpoint->password);
    g_free(endpoint->ca_file);
    g_free(endpoint);
}

char *endpoint_redact(const struct endpoint *endpoint, const char *text)
{
    const char *user = endpoint->user ? endpoint->user : "default";
    const char *password = endpoint->password ? endpoint->password : "";
    g_autofree char *pair = g_strconcat(user, ":", password, NULL);
    g_autofree char *token = g_base64_encode((const guchar *)pair, strlen(pair));
    bool is_public = strcmp(user, "default") == 0 || strcmp(user, endpoint->database) == 0;
    const char *secrets[] = {token, password, is_public ? "" : user};

    GString *redacted = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        if (*secrets[i])
            g_string_replace(redacted, secrets[i], REDACTED, 0);
    return g_string_free(redacted, FALSE);
}
