/*
 * A lock that is refused, slept for and tried again. Each sleep is recorded as a try that timed
 * out, and the attempt that succeeds ends the wait, so the whole counts once.
 */
#ifndef SHIM_SYSTEM_RETRIES_H
#define SHIM_SYSTEM_RETRIES_H

#include "shim/system/system_waits.h"

struct retry {
    uint64_t last_ns; /* of the refusal or the sleep; 0 outside such a loop */
    uint64_t waited_ns;
    int fd;
    bool is_flock;
    bool awaits_sleep;
};

extern hidden __thread struct retry retry __attribute__((tls_model("initial-exec")));

void retry_note_refusal(int fd, bool is_flock);

/* For any lock of a file that was granted. */
void retry_note_success(int fd, uintptr_t site);

struct retry_sleep {
    struct system_wait wait;
    struct call call;
    uint64_t began_ns;
};

/* False if this sleep is no part of such a wait. It then has no end. */
bool retry_sleep_begin(struct retry_sleep *sleep, uint64_t length_ns, uintptr_t site);
void retry_sleep_end(void *sleep);

#endif
