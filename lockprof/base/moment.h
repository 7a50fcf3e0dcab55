/* Lengths of time and points in it, as people type them. Points count from the Unix epoch. */
#ifndef LOCKPROF_BASE_MOMENT_H
#define LOCKPROF_BASE_MOMENT_H

#include "lockprof/base/error.h"

#include <stdint.h>

int64_t moment_now_ns(void);

/* The day in UTC, as ClickHouse's Date counts it. */
uint16_t moment_day(int64_t moment_ns);

/* "2026-03-01T14:00:00Z". Free it with g_free. */
char *moment_text(int64_t moment_ns);

/* "90" (seconds), "500ms", "1.5h", "1h30m", "7d" or "2w". An error starts with `flag`. */
bool duration_parse(const char *flag, const char *text, int64_t least_ns, int64_t most_ns,
                    int64_t *duration_ns, GError **error);

/* "now", a duration with a unit before `now_ns`, or an ISO 8601 date or time (UTC by default). */
bool moment_parse(const char *flag, const char *text, int64_t now_ns, int64_t *moment_ns,
                  GError **error);

/* "2026-03-01 14:03:07.120" in the local zone, or without the day. Free it with g_free. */
char *moment_local_text(int64_t moment_ns, bool with_day);

/* A time that was typed, and how long its last unit lasts: "14:03" is a whole minute. */
struct typed_time {
    int64_t start_ns;
    int64_t precision_ns;
};

/*
 * As moment_parse, but in the local zone; and also "14:03:07", "2pm", "yesterday 9:30" and "10
 * minutes ago". A time without a day is the one that is nearest to `near_ns`.
 */
bool moment_parse_local(const char *flag, const char *text, int64_t now_ns, int64_t near_ns,
                        struct typed_time *time, GError **error);

#endif
