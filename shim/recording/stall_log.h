/*
 * Room for stalls. When it is full, the class that has most gives one up, so that neither idle
 * sleeps nor one bad lock push out the rest. Its longest stay. Call these in own work.
 */
#ifndef SHIM_RECORDING_STALL_LOG_H
#define SHIM_RECORDING_STALL_LOG_H

#include "shim/base/wait_key.h"
#include "shim/runtime/process.h"

/* What is needed of a logged stall, kept where nothing else can write. */
struct logged_stall {
    wait_key key;
    uint64_t ended_ns; /* by the shim's own clock */
    uint64_t length_ns;
    uint16_t class;
    bool is_of_sleep;
    bool has_victim;
    bool counts_victims; /* no holder saw them, so each adds itself */
    bool is_whole;       /* as in its record */
};

/* These two need no own work. A class that stalls all the time is logged only at some rate. */
bool stall_log_admits(uint16_t class, uint64_t now_ns);
void stall_log_count_dropped(uint16_t class, uint64_t ago_ns);

/* Any thread may look, but only one that has the claim may rely on what it sees, or change it. */
struct logged_stall *stall_log_at(uint16_t place);

/* It gives up if another thread keeps it for more than a moment. */
bool stall_log_claim(void);
void stall_log_end_claim(void);

/* With the claim. Returns the place, or 0. The record there is cleared, and open for writing. */
uint16_t stall_log_add(const struct logged_stall *stall);

struct segment_stall *stall_log_open(uint16_t place);
void stall_log_close(uint16_t place);

#endif
