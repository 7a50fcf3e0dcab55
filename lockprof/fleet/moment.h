/* Lengths of time and points in it, as people type them. Points count from the Unix epoch. */
#ifndef LOCKPROF_FLEET_MOMENT_H
#define LOCKPROF_FLEET_MOMENT_H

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

#endif
