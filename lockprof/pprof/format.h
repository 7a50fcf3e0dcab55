/* What the writer and the readers of profile files agree on, besides profile.proto. */
#ifndef LOCKPROF_PPROF_FORMAT_H
#define LOCKPROF_PPROF_FORMAT_H

#include "lockprof/profile/profile.h"

#define FORMAT_VERSION 1

enum {
    MAX_LABELS = 64,      /* of one sample */
    MAX_SENTENCES = 10000 /* commands, and notes; more are left out */
};

#define UNIT_COUNT "count"
#define UNIT_NS "nanoseconds"

/* Labels of every sample. A program's own label with one of these keys gets the prefix. */
#define LABEL_LOCK "lock"
#define LABEL_KIND "lock_kind"
#define LABEL_MODE "lock_mode"
#define LABEL_THREAD "thread"
#define LABEL_PREFIX "label."

struct sample_type {
    const char *name, *unit;
};

static inline struct sample_type sample_type_of(enum metric metric)
{
    static const struct sample_type types[METRIC_COUNT] = {
        [METRIC_CONTENTIONS] = {"contentions", UNIT_COUNT},
        [METRIC_WAIT_NS] = {"delay", UNIT_NS},
        [METRIC_BLAME_NS] = {"blame", UNIT_NS},
        [METRIC_HOLD_NS] = {"hold", UNIT_NS},
        [METRIC_ACQUISITIONS] = {"acquisitions", UNIT_COUNT},
        [METRIC_TIMEOUTS] = {"timeouts", UNIT_COUNT},
        [METRIC_FAILED_TRIES] = {"failed_tries", UNIT_COUNT},
        [METRIC_IDLE_WAITS] = {"idle_waits", UNIT_COUNT},
        [METRIC_IDLE_NS] = {"idle", UNIT_NS},
    };
    return types[metric];
}

#endif
