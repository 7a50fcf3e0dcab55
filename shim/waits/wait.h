/*
 * The course of one wait. It is *thinned out* at once, or else *planned* in own work. A planned one
 * may be *tracked*: it then accrues blame for whoever releases the lock. Any that is timed may be
 * *captured*, with its stack, for a row.
 */
#ifndef SHIM_WAITS_WAIT_H
#define SHIM_WAITS_WAIT_H

#include "shim/blame/instance.h"
#include "shim/recording/call.h"
#include "shim/runtime/thread.h"
#include "shim/sharing/board.h"

struct wait {
    const struct call *call;
    wait_key key;
    struct instance *instance;     /* NULL if there was no room */
    struct segment_waiter *waiter; /* likewise */
    uint64_t segment_id;           /* of the segment in which it began */
    uint64_t coarse_ns;
    uint64_t began_ns;   /* 0 if the wait is not timed */
    uint64_t blocked_ns; /* when the shim was done and the real function was called */
    uint16_t class;
    bool is_planned;
    bool is_brief; /* see brief_wait.h. The fields from here on are then not set */

    uint64_t ended_ns;         /* may be set before its end; 0 means that it ends then */
    uint64_t earlier_ns;       /* for which it had waited before, in tries that timed out */
    struct lockprof_plan plan; /* all zero if the wait was thinned out */
    struct board_ticket ticket;
    uint32_t blame_weight; /* 0 if nobody is to be blamed for it */
    float weight;
    segment_address site;
    uint32_t epoch; /* of `class` and `stack` */
    uint16_t stack;
    uint8_t traits; /* may be set before its end */
    bool is_past;   /* it was over when the shim learnt of it, so it is neither shown nor accrues */
    bool is_unshown; /* it has no record, and is counted in its lock's */
    bool is_tracked;
    bool has_stack;
    bool is_exact;
};

/* Call it just before blocking. False if the wait is to be passed on unseen: it then has no end. */
bool wait_begin_again(struct wait *wait, const struct call *call, wait_key key,
                      uint64_t earlier_ns);

static inline bool wait_begin(struct wait *wait, const struct call *call, wait_key key)
{
    return wait_begin_again(wait, call, key, 0);
}

/* Makes a brief wait like any other that was thinned out. */
void wait_fill(struct wait *wait);

/* In place of its end, if the profiling in which it began is over. */
void wait_give_up(struct wait *wait);

/*
 * Call it with the real function's result. So as not to lengthen the critical section, a short wait
 * is left in `hold` to be recorded after the release; `*is_left` then becomes true. With a NULL
 * `is_left`, no release follows and all is recorded at once.
 */
void wait_end(struct wait *wait, int result, struct hold *hold, bool *is_left);

/* Both, for a wait that began at `began_ns` outside any lock call, and has just got hold->key. */
void wait_record_past(const struct call *call, uint64_t began_ns, enum trait trait,
                      struct hold *hold, bool *is_left);

#endif
