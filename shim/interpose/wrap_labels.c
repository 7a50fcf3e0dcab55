/* What include/lockprof/labels.h finds when the shim is present. */
#include "shim/identity/labels.h"
#include "shim/interpose/startup.h"
#include "shim/locks/lifetime.h"

#include <lockprof/labels.h>

static void name_lock(const volatile void *lock, const char *name)
{
    shim_start();
    if (lock && name && name[0])
        lock_named((const void *)lock, name);
}

/* A signal handler must neither see labels half changed nor change them under the shim. */
static void set_label(const char *key, const char *value)
{
    if (key && key[0] && thread_claim()) {
        labels_set(key, value);
        thread_end_claim();
    }
}

static void set_trace_id(const char *trace_id)
{
    if (thread_claim()) {
        labels_set_trace_id(trace_id);
        thread_end_claim();
    }
}

static void clear_labels(void)
{
    if (thread_claim()) {
        labels_clear();
        thread_end_claim();
    }
}

exported const struct lockprof_labels_v1 lockprof_labels_v1 = {name_lock, set_label, set_trace_id,
                                                               clear_labels};
