#include "lockprof/agent/exposition.h"

#include "lockprof/base/clock.h"

#include <stddef.h>

#define HISTOGRAM "lockprof_wait_duration_seconds"

/* A field that is an int64_t. Names with "_seconds" are kept in nanoseconds. */
struct family {
    const char *name;
    size_t offset;
    const char *help;
};

static const struct family lock_families[] = {
    {"lockprof_wait_seconds_total", offsetof(struct lock_figures, wait_ns),
     "Time that threads waited for the lock, in waits that have ended."},
    {"lockprof_hold_seconds_total", offsetof(struct lock_figures, hold_ns),
     "Time that the lock was held."},
    {"lockprof_call_seconds_total", offsetof(struct lock_figures, call_ns),
     "Time that threads spent in the lock's calls without waiting."},
    {"lockprof_contentions_total", offsetof(struct lock_figures, contentions),
     "Acquisitions that had to wait."},
    {"lockprof_acquisitions_total", offsetof(struct lock_figures, acquisitions),
     "Acquisitions of the lock."},
    {"lockprof_waits_in_progress", offsetof(struct lock_figures, waits_in_progress),
     "Threads that were waiting for the lock at the last read."},
    {"lockprof_longest_wait_in_progress_seconds",
     offsetof(struct lock_figures, longest_in_progress_ns),
     "How long the longest of those waits had lasted."},
};

static const struct family other_wait_families[] = {
    {"lockprof_other_wait_seconds_total", offsetof(struct lock_figures, wait_ns),
     "Time that threads waited for each other in a way that may or may not be a cost."},
    {"lockprof_other_waits_total", offsetof(struct lock_figures, contentions),
     "Such waits that have ended."},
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

static double value_of(const struct family *family, const void *record, bool is_new)
{
    if (is_new && g_str_has_suffix(family->name, "_total"))
        return 0;
    double value = (double)G_STRUCT_MEMBER(int64_t, record, family->offset);
    return strstr(family->name, "_seconds") ? value / SECOND_NS : value;
}

static void put_histogram(GString *out, const struct service_series *service,
                          const struct lock_series *lock, bool is_new)
{
    const struct lock_figures *figures = is_new ? &(struct lock_figures){0} : &lock->figures;
    double count = 0;
    for (unsigned i = 0; i < SERIES_BUCKETS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (i + 1 < SERIES_BUCKETS)
            g_ascii_formatd(bound, sizeof bound, "%.12g", (double)SERIES_BOUND_NS(i) / SECOND_NS);
        count += (double)figures->buckets[i];
        put_sample(out, HISTOGRAM "_bucket", service, lock, bound, count);
    }
    put_sample(out, HISTOGRAM "_sum", service, lock, NULL,
               (double)figures->bucketed_wait_ns / SECOND_NS);
    put_sample(out, HISTOGRAM "_count", service, lock, NULL, count);
}

/* A NULL `family` is the histogram. */
static void put_locks(GString *out, const struct series *series, const struct family *family,
                      enum wait_group group, int64_t known_ns)
{
    for (guint i = 0; i < series->services->len; i++) {
        const struct service_series *service = service_series_at(series, i);
        for (guint k = 0; k < service->locks->len; k++) {
            const struct lock_series *lock = lock_series_at(service, k);
            bool is_new = lock->admitted_ns > known_ns;
            if (lock->group != group)
                continue;
            if (family)
                put_sample(out, family->name, service, lock, NULL,
                           value_of(family, &lock->figures, is_new));
            else
                put_histogram(out, service, lock, is_new);
        }
    }
}

static void put_services(GString *out, const struct series *series, int64_t known_ns)
{
    for (size_t f = 0; f < G_N_ELEMENTS(service_families); f++) {
        const struct family *family = &service_families[f];
        put_header(out, family->name, family->help);
        for (guint i = 0; i < series->services->len; i++) {
            const struct service_series *service = service_series_at(series, i);
            put_sample(out, family->name, service, NULL, NULL,
                       value_of(family, service, service->admitted_ns > known_ns));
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

void expose_series(GString *out, const struct series *series, int64_t known_ns)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lock_families); i++) {
        put_header(out, lock_families[i].name, lock_families[i].help);
        put_locks(out, series, &lock_families[i], GROUP_LOCK, known_ns);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(other_wait_families); i++) {
        put_header(out, other_wait_families[i].name, other_wait_families[i].help);
        put_locks(out, series, &other_wait_families[i], GROUP_OTHER, known_ns);
    }
    put_header(out, HISTOGRAM, "Waits for the lock, by their length.");
    put_locks(out, series, NULL, GROUP_LOCK, known_ns);
    put_services(out, series, known_ns);
}

void expose_number(GString *out, const char *name, const char *help, double value)
{
    put_header(out, name, help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}
