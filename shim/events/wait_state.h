/* What is known of one wait, from the moment its thread must block until it is recorded. */
#ifndef SHIM_EVENTS_WAIT_STATE_H
#define SHIM_EVENTS_WAIT_STATE_H

#include "shim/events/instance.h"
#include "shim/recording/call.h"
#include "shim/sharing/board.h"

struct wait {
    const struct call *call;
    struct instance *instance;     /* NULL if there was no room */
    struct segment_waiter *waiter; /* likewise */
    uint64_t segment_id;           /* of the segment in which it began */
    uint64_t coarse_ns;
    uint64_t began_ns;         /* 0 if the wait is not timed */
    uint64_t blocked_ns;       /* when the shim was done and the real function was called */
    uint64_t ended_ns;         /* may be set before its end; 0 means that it ends then */
    struct lockprof_plan plan; /* all zero if the wait was thinned out */
    struct board_ticket ticket;
    uint32_t blame_weight; /* 0 if nobody is to be blamed for it */
    float weight;
    segment_address site;
    uint32_t epoch; /* of the next two */
    uint16_t class;
    uint16_t stack;
    uint8_t traits; /* may be set before its end */
    bool is_past;   /* it was over when the shim learnt of it, so it is neither shown nor accrues */
    bool is_unshown; /* it has no record, and is counted in its lock's */
    bool is_planned;
    bool is_tracked;
    bool has_stack;
    bool is_exact;
};

#endif
