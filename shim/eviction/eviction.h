/*
 * Makes room in tables that are filling up, by giving up the detail of what is light and stale.
 * The host's own threads do it, in short steps. A round has these stages:
 *
 * 1. Rank the rows, and choose what stays: the heaviest of the whole run, and the heaviest lately.
 * 2. Add each other row to its *heir*, a coarser row. One that a thread has pinned stays.
 * 3. Take the records that were not chosen out of the index, so that no thread finds them.
 * 4. Some time later, free those that nothing refers to.
 *
 * Each move is written to the header before it is made, so a host that is killed halfway still
 * reads whole. A record's *generation* tells a reader that it has been used again.
 */
#ifndef SHIM_EVICTION_EVICTION_H
#define SHIM_EVICTION_EVICTION_H

#include "shim/runtime/process.h"

/* Calls `keep` for each class that a layer above goes on using. Set at start-up. */
extern hidden void (*eviction_visit_classes_in_use)(void (*keep)(uint16_t class));

/* Takes a step if one is due, and returns what that cost. Never call it under a host's lock. */
uint32_t eviction_step_ns(uint64_t now_ns);

#endif
