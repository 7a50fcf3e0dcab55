/*
 * The board lists who waits for each lock that processes share, so that a holder in any of them
 * can take the blame. It is one file of lockprof's own for each user, in the runtime directory.
 * A lock goes by its key (places.h). Nothing read from the board steers a store.
 *
 * board_open needs own work. The rest need none, and may run together in any threads and processes.
 */
#ifndef SHIM_SHARING_BOARD_H
#define SHIM_SHARING_BOARD_H

#include "shim/base/support.h"

/* One listed wait. */
struct board_ticket {
    struct board_slot *slot; /* NULL if the wait is not listed */
    uint64_t *entry;         /* NULL if it is only counted, in a crowd */
    uint64_t since_ns;
};

/* False if this process has no board: the functions below then do nothing. */
bool board_open(void);

/* NULL without a board. */
struct sleep_notes *board_sleep_notes(void);

/* Lists the caller as waiting from now on. */
struct board_ticket board_wait_begin(uint64_t key);

/* What it has waited and nobody has taken yet stays, for the next charge. */
void board_wait_end(const struct board_ticket *ticket);

/* Whether anybody is listed. It needs no clock. */
bool board_has_waiters(uint64_t key);

/* The waiting that has accrued since the last charge. */
struct board_charge {
    uint64_t wait_ns;
    uint64_t longest_ns;
    uint32_t waiters; /* those that still wait */
};

/* For a release, or a wake. */
struct board_charge board_charge(uint64_t key);

/* The waiting that no release took. */
struct board_rest {
    uint64_t wait_ns;
    bool is_wake_up; /* it followed a profiled release; else its holder is unknown */
};

/* After board_wait_end, for a waiter that has got the lock. */
struct board_rest board_take_rest(const struct board_ticket *ticket);

#endif
