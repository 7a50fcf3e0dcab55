#include "lockprof/agent/exposition.h"

#include "lockprof/fleet/moment.h"

#include <stddef.h>

#define HISTOGRAM "lockprof_wait_duration_seconds"

/* A field that is an int64_t. Names with "_seconds" are kept in nanoseconds. */
struct family {
    const char *name;
    size_t offset;
    const char *help;
};

static const struct family lock_families[] = {
    {"lockprof_wait_seconds_total", offsetof(struct lock_series, wait_ns),
     "Time that threads waited for the lock, in waits that have ended."},
    {"lockprof_hold_seconds_total", offsetof(struct lock_series, hold_ns),
     "Time that the lock was held."},
    {"lockprof_contentions_total", offsetof(struct lock_series, contentions),
     "Acquisitions that had to wait."},
    {"lockprof_acquisitions_total", offsetof(struct lock_series, acquisitions),
     "Acquisitions of the lock."},
    {"lockprof_waits_in_progress", offsetof(struct lock_series, waits_in_progress),
     "Threads that were waiting for the lock at the last read."},
    {"lockprof_longest_wait_in_progress_seconds",
     offsetof(struct lock_series, longest_in_progress_ns),
     "How long the longest of those waits had lasted."},
};

static const struct family service_families[] = {
    {"lockprof_processes", offsetof(struct service_series, processes),
     "Live profiled processes that have used a lock."},
    {"lockprof_samples_total", offsetof(struct service_series, samples), "Events captured."},
    {"lockprof_overhead_seconds_total", offsetof(struct service_series, overhead_ns),
     "Time that the profiler spent in the service, off its fast path."},
    {"lockprof_budget_seconds_total", offsetof(struct service_series, budget_ns),
     "The service's CPU time, with a floor: what overhead is measured against."},
};

static void put_header(GString *out, const char *name, const char *help)
{
    const char *type = g_str_has_suffix(name, "_total") ? "counter" : "gauge";
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                           strcmp(name, HISTOGRAM) == 0 ? "histogram" : type);
}

static void put_label(GString *out, const char *before, const char *value)
{
    g_string_append_printf(out, "%s=\"", before);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(out, '"');
}

/* `lock` and `bound` may be NULL. */
static void put_sample(GString *out, const char *name, const struct service_series *service,
                       const struct lock_series *lock, const char *bound, double value)
{
    g_string_append(out, name);
    put_label(out, "{service", service->name);
    if (lock)
        put_label(out, ",lock", lock->name);
    if (bound)
        put_label(out, ",le", bound);
    g_string_append_printf(out, "} %.15g\n", value);
}

static double value_of(const struct family *family, const void *record)
{
    double value = (double)G_STRUCT_MEMBER(int64_t, record, family->offset);
    return strstr(family->name, "_seconds") ? value / NS_PER_SECOND : value;
}

static void put_histogram(GString *out, const struct service_series *service,
                          const struct lock_series *lock)
{
    double count = 0;
    for (unsigned i = 0; i < SERIES_BUCKETS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (i + 1 < SERIES_BUCKETS)
            g_ascii_formatd(bound, sizeof bound, "%.12g",
                            (double)SERIES_BOUND_NS(i) / NS_PER_SECOND);
        count += (double)lock->buckets[i];
        put_sample(out, HISTOGRAM "_bucket", service, lock, bound, count);
    }
    put_sample(out, HISTOGRAM "_sum", service, lock, NULL,
               (double)lock->bucketed_wait_ns / NS_PER_SECOND);
    put_sample(out, HISTOGRAM "_count", service, lock, NULL, count);
}

/* A NULL `family` is the histogram. */
static void put_locks(GString *out, const struct series *series, const struct family *family)
{
    for (guint i = 0; i < series->services->len; i++) {
        const struct service_series *service = service_series_at(series, i);
        for (guint k = 0; k < service->locks->len; k++) {
            const struct lock_series *lock = lock_series_at(service, k);
            if (family)
                put_sample(out, family->name, service, lock, NULL, value_of(family, lock));
            else
                put_histogram(out, service, lock);
        }
    }
}

static void put_services(GString *out, const struct series *series)
{
    for (size_t f = 0; f < G_N_ELEMENTS(service_families); f++) {
        const struct family *family = &service_families[f];
        put_header(out, family->name, family->help);
        for (guint i = 0; i < series->services->len; i++) {
            const struct service_series *service = service_series_at(series, i);
            put_sample(out, family->name, service, NULL, NULL, value_of(family, service));
        }
    }
    put_header(out, "lockprof_overhead_ratio", "Overhead over budget, in the last interval.");
    for (guint i = 0; i < series->services->len; i++) {
        const struct service_series *service = service_series_at(series, i);
        double budget_ns = (double)service->last_budget_ns;
        put_sample(out, "lockprof_overhead_ratio", service, NULL, NULL,
                   budget_ns > 0 ? (double)service->last_overhead_ns / budget_ns : 0);
    }
}

void expose_series(GString *out, const struct series *series)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lock_families); i++) {
        put_header(out, lock_families[i].name, lock_families[i].help);
        put_locks(out, series, &lock_families[i]);
    }
    put_header(out, HISTOGRAM, "Waits for the lock, by their length.");
    put_locks(out, series, NULL);
    put_services(out, series);
}

void expose_number(GString *out, const char *name, const char *help, double value)
{
    put_header(out, name, help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}
