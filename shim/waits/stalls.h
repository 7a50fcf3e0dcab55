/*
 * A *stall* is one event in which a lock kept some thread waiting for longer than a threshold. The
 * holder logs it as it lets go, and a victim then adds its own stack. Where no holder was seen, the
 * first victim logs it. Neither needs own work to be called.
 */
#ifndef SHIM_WAITS_STALLS_H
#define SHIM_WAITS_STALLS_H

#include "shim/sharing/board.h"
#include "shim/waits/holds.h"

/* For a release that has taken blame. `taken_ns` is when it got the lock, if others waited then. */
void stall_note_holder(const struct release *release, uint64_t taken_ns,
                       struct board_charge shared);

struct stalled_wait {
    wait_key key;
    struct instance *instance; /* may be NULL */
    uint16_t class;
};

/* For a wait of at least the threshold. */
void stall_note_victim(const struct stalled_wait *wait, uint64_t length_ns, uint64_t now_ns);

#endif
