/* The pieces of which the JSON report is made. docs/formats.md lists its keys. */
#ifndef LOCKPROF_REPORT_JSON_PARTS_H
#define LOCKPROF_REPORT_JSON_PARTS_H

#include "lockprof/analysis/findings.h"
#include "lockprof/base/json.h"
#include "lockprof/profile/timeline.h"
#include "lockprof/report/report.h"
#include "lockprof/report/views.h"

struct quoted_name {
    char *text;
    size_t size;
};

struct document {
    struct json *json;
    const struct profile *profile;
    const struct summary *summary;
    const struct timeline *timeline;
    const struct report_options *options;
    struct quoted_name *names; /* by frame, made on first use: stacks are most of the output */
    GString *scratch;
    const struct findings *findings;
};

/* Sets of metrics. */
enum {
    WAITER_METRICS = 1 << METRIC_CONTENTIONS | 1 << METRIC_WAIT_NS,
    HOLDER_METRICS = 1 << METRIC_BLAME_NS | 1 << METRIC_HOLD_NS | 1 << METRIC_ACQUISITIONS,
    FAILURE_METRICS = 1 << METRIC_TIMEOUTS | 1 << METRIC_FAILED_TRIES,
    IDLE_METRICS = 1 << METRIC_IDLE_WAITS | 1 << METRIC_IDLE_NS,
    CALLER_METRICS = 1 << METRIC_CALL_NS,
    LOCK_METRICS = WAITER_METRICS | HOLDER_METRICS | FAILURE_METRICS,
};

/* How many entries of a ranked list to write. */
guint document_limit(const struct document *document, const GArray *list);

/* Each of these adds members to the open object. */
void put_metrics(const struct document *document, const struct estimate *metrics, unsigned set);
void put_estimate(struct json *json, const char *key, struct estimate estimate);
void put_left_out(const struct document *document, struct left_out left_out);
void put_stack(const struct document *document, uint32_t stack);
void put_frame(const struct document *document, const char *key, const struct profile_frame *site);
void put_site(const struct document *document, const char *key, uint32_t stack);
void put_series(const struct document *document, const char *key, const double *values);
void put_wait(const struct document *document, const struct profile_wait *wait);

void put_thread_time(const struct document *document);
void put_observer(const struct document *document);
void put_causes(const struct document *document, uint32_t lock);

void put_stalls(const struct document *document);

/* The members of one stall, in an open object. */
void put_stall(struct json *json, const struct profile *profile, const struct profile_stall *stall);

void put_locks(const struct document *document);
void put_other_waits(const struct document *document);
void put_idle_locks(const struct document *document);

#endif
