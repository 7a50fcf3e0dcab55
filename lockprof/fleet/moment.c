#include "lockprof/fleet/moment.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/units.h"

#include <math.h>

#define LAST_YEAR 2105 /* older servers' Date ends there */

static const struct {
    const char *name;
    int64_t ns;
} units[] = {
    {"ms", MILLISECOND_NS},  {"s", SECOND_NS}, {"min", 60 * SECOND_NS}, {"m", 60 * SECOND_NS},
    {"h", 3600 * SECOND_NS}, {"d", DAY_NS},    {"w", 7 * DAY_NS},
};

int64_t moment_now_ns(void)
{
    return g_get_real_time() * 1000;
}

uint16_t moment_day(int64_t moment_ns)
{
    return (uint16_t)CLAMP(moment_ns / DAY_NS, 0, UINT16_MAX);
}

char *moment_text(int64_t moment_ns)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(moment_ns / SECOND_NS);
    return g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ");
}

/* NAN unless the text starts with a plain decimal number. */
static double take_number(const char **text)
{
    char *end;
    double number = g_ascii_strtod(*text, &end);
    size_t length = strspn(*text, "0123456789.");
    if (length == 0 || end != *text + length)
        return NAN;
    *text = end;
    return number;
}

static double take_unit_ns(const char **text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strncasecmp(*text, units[i].name, strlen(units[i].name)) == 0) {
            *text += strlen(units[i].name);
            return (double)units[i].ns;
        }
    }
    return NAN;
}

/* NAN unless the whole text is numbers with units. */
static double read_duration_ns(const char *text)
{
    double total_ns = 0;
    do {
        double number = take_number(&text);
        total_ns += number * take_unit_ns(&text);
    } while (*text && !isnan(total_ns));
    return total_ns;
}

bool duration_parse(const char *flag, const char *text, int64_t least_ns, int64_t most_ns,
                    int64_t *duration_ns, GError **error)
{
    const char *rest = text;
    double seconds = take_number(&rest);
    double ns = *rest ? read_duration_ns(text) : seconds * SECOND_NS;
    if (isnan(ns))
        return fail(error, "%s '%s' is not a length of time such as 30s, 5m or 7d", flag, text);
    if (ns < (double)least_ns || ns > (double)most_ns)
        return fail(error, "%s '%s' must be from %s to %s", flag, text,
                    human_duration((double)least_ns).text, human_duration((double)most_ns).text);
    *duration_ns = llround(ns);
    return true;
}

/* GLib wants a time of day, with its seconds. */
static GDateTime *read_date(const char *text)
{
    g_autoptr(GRegex) no_time = g_regex_new("^\\d{4}-\\d\\d-\\d\\d\\K$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) no_seconds = g_regex_new("[T ]\\d\\d:\\d\\d\\K(?!:)", G_REGEX_RAW, 0, NULL);
    g_autofree char *timed = g_regex_replace_literal(no_time, text, -1, 0, "T00:00", 0, NULL);
    g_autofree char *full = g_regex_replace_literal(no_seconds, timed, -1, 0, ":00", 0, NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return g_date_time_new_from_iso8601(full, utc);
}

bool moment_parse(const char *flag, const char *text, int64_t now_ns, int64_t *moment_ns,
                  GError **error)
{
    double ago_ns = g_ascii_strcasecmp(text, "now") == 0 ? 0 : read_duration_ns(text);
    if (!isnan(ago_ns)) {
        *moment_ns = ago_ns < (double)now_ns ? now_ns - llround(ago_ns) : 0;
        return true;
    }
    g_autoptr(GDateTime) time = read_date(text);
    if (!time)
        return fail(error,
                    "%s '%s' is neither an age such as 90m or 2d nor a time such as "
                    "2026-03-01T14:00:00Z",
                    flag, text);
    if (g_date_time_to_unix(time) < 0 || g_date_time_get_year(time) > LAST_YEAR)
        return fail(error, "%s '%s' must be in the years 1970 to %d", flag, text, LAST_YEAR);
    *moment_ns = g_date_time_to_unix(time) * SECOND_NS + g_date_time_get_microsecond(time) * 1000;
    return true;
}
