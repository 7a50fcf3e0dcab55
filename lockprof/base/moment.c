#include "lockprof/base/moment.h"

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
static GDateTime *read_date(const char *text, GTimeZone *zone)
{
    g_autoptr(GRegex) no_time = g_regex_new("^\\d{4}-\\d\\d-\\d\\d\\K$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) no_seconds = g_regex_new("[T ]\\d\\d:\\d\\d\\K(?!:)", G_REGEX_RAW, 0, NULL);
    g_autofree char *timed = g_regex_replace_literal(no_time, text, -1, 0, "T00:00", 0, NULL);
    g_autofree char *full = g_regex_replace_literal(no_seconds, timed, -1, 0, ":00", 0, NULL);
    return g_date_time_new_from_iso8601(full, zone);
}

static bool take_date(const char *flag, const char *text, GDateTime *time, int64_t *moment_ns,
                      GError **error)
{
    if (g_date_time_to_unix(time) < 0 || g_date_time_get_year(time) > LAST_YEAR)
        return fail(error, "%s '%s' must be in the years 1970 to %d", flag, text, LAST_YEAR);
    *moment_ns = g_date_time_to_unix(time) * SECOND_NS + g_date_time_get_microsecond(time) * 1000;
    return true;
}

bool moment_parse(const char *flag, const char *text, int64_t now_ns, int64_t *moment_ns,
                  GError **error)
{
    double ago_ns = g_ascii_strcasecmp(text, "now") == 0 ? 0 : read_duration_ns(text);
    if (!isnan(ago_ns)) {
        *moment_ns = ago_ns < (double)now_ns ? now_ns - llround(ago_ns) : 0;
        return true;
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = read_date(text, utc);
    if (!time)
        return fail(error,
                    "%s '%s' is neither an age such as 90m or 2d nor a time such as "
                    "2026-03-01T14:00:00Z",
                    flag, text);
    return take_date(flag, text, time, moment_ns, error);
}

char *moment_local_text(int64_t moment_ns, bool with_day)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment_ns / SECOND_NS);
    g_autofree char *seconds = g_date_time_format(time, with_day ? "%F %T" : "%T");
    return g_strdup_printf("%s.%03d", seconds, (int)(moment_ns % SECOND_NS / MILLISECOND_NS));
}

/* "10m" for "10 minutes ago". */
static char *shorten_age(const char *text)
{
    g_autoptr(GRegex) words = g_regex_new(
        "^-| ago$| |(?<=s)ec(ond)?s?|(?<=m)in(ute)?s?|(?<=h)(ou)?rs?|(?<=d)ays?|(?<=w)eeks?",
        G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace_literal(words, text, -1, 0, "", 0, NULL);
}

static char *day_text(int64_t moment_ns, int days_later)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment_ns / SECOND_NS);
    g_autoptr(GDateTime) day = g_date_time_add_days(time, days_later);
    return g_date_time_format(day, "%F");
}

/* The parts of a time of day. Each is "" if it was left out. */
enum {
    DAY = 1,
    HOUR,
    MINUTE,
    SECOND,
    FRACTION,
    HALF_DAY,
    ZONE,
    PARTS
};

static GDateTime *read_parts(char **parts, const char *day)
{
    unsigned hour = (unsigned)g_ascii_strtoull(parts[HOUR], NULL, 10);
    if (parts[HALF_DAY][0] && (hour < 1 || hour > 12))
        return NULL;
    if (parts[HALF_DAY][0])
        hour = hour % 12 + (parts[HALF_DAY][0] == 'P' ? 12 : 0);
    g_autofree char *text =
        g_strdup_printf("%sT%02u%s%s%s%s", day, hour, parts[MINUTE][0] ? parts[MINUTE] : ":00",
                        parts[SECOND][0] ? parts[SECOND] : ":00", parts[FRACTION],
                        strcmp(parts[ZONE], "UTC") == 0 ? "Z" : parts[ZONE]);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    return read_date(text, local);
}

static GDateTime *read_on_nearest_day(char **parts, int64_t near_ns)
{
    GDateTime *nearest = NULL;
    for (int days = -1; days <= 1; days++) {
        g_autofree char *day = day_text(near_ns, days);
        g_autoptr(GDateTime) time = read_parts(parts, day);
        if (time && (!nearest || llabs(g_date_time_to_unix(time) - near_ns / SECOND_NS) <
                                     llabs(g_date_time_to_unix(nearest) - near_ns / SECOND_NS))) {
            g_clear_pointer(&nearest, g_date_time_unref);
            nearest = g_date_time_ref(time);
        }
    }
    return nearest;
}

static GDateTime *read_local(char **parts, int64_t now_ns, int64_t near_ns)
{
    if (!parts[DAY][0])
        return parts[MINUTE][0] || parts[HALF_DAY][0] ? read_on_nearest_day(parts, near_ns) : NULL;
    g_autofree char *day = g_ascii_isdigit(parts[DAY][0])
                               ? g_strdup(parts[DAY])
                               : day_text(now_ns, parts[DAY][0] == 'Y' ? -1 : 0);
    return read_parts(parts, day);
}

static int64_t precision_of(char **parts)
{
    return parts[FRACTION][0] ? MILLISECOND_NS
           : parts[SECOND][0] ? SECOND_NS
           : parts[MINUTE][0] ? 60 * SECOND_NS
           : parts[HOUR][0]   ? 0
                              : DAY_NS;
}

bool moment_parse_local(const char *flag, const char *text, int64_t now_ns, int64_t near_ns,
                        struct typed_time *time, GError **error)
{
    g_autofree char *typed = g_strstrip(g_ascii_strup(text, -1)), *age = shorten_age(typed);
    *time = (struct typed_time){0};
    if (strcmp(age, "NOW") == 0 || !isnan(read_duration_ns(age)))
        return moment_parse(flag, age, now_ns, &time->start_ns, error);
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(\\d{4}-\\d\\d-\\d\\d|TODAY|YESTERDAY|)[T ]*(\\d\\d?|)(:\\d\\d|)(:\\d\\d|)([.,]\\d+|) "
        "*([AP]M|) *(Z|UTC|[-+]\\d\\d:?\\d\\d|)()$",
        typed, G_REGEX_RAW, 0);
    g_autoptr(GDateTime) date =
        g_strv_length(parts) > PARTS ? read_local(parts, now_ns, near_ns) : NULL;
    if (!date)
        return fail(
            error, "%s '%s' is not a time such as 14:03, '2026-03-01 14:03:07' or '10 minutes ago'",
            flag, text);
    time->precision_ns = precision_of(parts);
    return take_date(flag, text, date, &time->start_ns, error);
}
