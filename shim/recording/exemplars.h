/*
 * Keeps each lock's slowest waits: those of the whole run, and those of the last seconds. Call
 * these in own work, from any thread. None waits for another.
 */
#ifndef SHIM_RECORDING_EXEMPLARS_H
#define SHIM_RECORDING_EXEMPLARS_H

#include "shim/identity/classes.h"

/* Whether a wait would be among its lock's slowest of the whole run. It needs no own work. */
static inline bool exemplar_is_wanted(uint16_t class, uint64_t wait_ns)
{
    return wait_ns > load_relaxed(class_at(class)->slow_wait_ns);
}

/* Whether such a wait would be listed with its stack. */
bool exemplar_has_place(uint16_t class, uint64_t wait_ns, uint64_t now_ns);

/* Offers a wait of the calling thread, and keeps the lock's longest wait up to date. */
void exemplar_offer(uint16_t class, uint16_t stack, uint64_t wait_ns, uint64_t now_ns);

#endif
