/* Changes the settings of a live host through its segment. */
#ifndef LOCKPROF_COLLECT_TUNING_H
#define LOCKPROF_COLLECT_TUNING_H

#include "lockprof/collect/segment_file.h"
#include "shim/contract/settings_keys.h"

struct tuning {
    struct segment_file file;
    struct settings settings; /* its tunables are the segment's; the rest are defaults */
    uint32_t sequence;
};

/* Reads the settings last asked for. To change them, it first waits briefly for other tuners. */
bool tuning_open(struct tuning *tuning, const struct segment_info *info, bool to_change,
                 GError **error);

/* Publishes settings.tunables, and lets other tuners in. */
bool tuning_commit(struct tuning *tuning, GError **error);

/* Whether the host has read them within `timeout_ms`. It looks only while it uses locks. */
bool tuning_await_adoption(const struct tuning *tuning, int timeout_ms);
void tuning_close(struct tuning *tuning);

#endif
