/* Remembers in which queues this thread has slept lately. If it wakes one of those, it is a peer.
 */
#ifndef SHIM_SLEEPS_SLEEP_ROLES_H
#define SHIM_SLEEPS_SLEEP_ROLES_H

#include "shim/runtime/thread.h"
#include "shim/sleeps/sleep_words.h"

/* Each thread hashes its own way, so that no collision is common to all. */
static inline uint64_t role_in(wait_key queue, uint32_t site)
{
    return hash_add((uint64_t)self.tid << 32 | site, queue);
}

/* One condition may serve several roles, and only those who sleep in the same are peers. */
static inline uint64_t role_of_sleepers(const struct sleep_word *word)
{
    wait_key queue = sleep_word_queue(word);
    bool has_roles = load_relaxed(word->kind) == LOCK_CONDITION && word_of_queue(queue);
    return role_in(queue, has_roles ? load_relaxed(word->sleep_site) : 0);
}

static inline uint16_t role_tag(uint64_t role)
{
    return (uint16_t)(role >> 48) | 1;
}

static inline void role_remember(uint64_t role)
{
    sleeper.roles[role % SLEEPER_ROLES] = role_tag(role);
}

static inline bool role_is_remembered(uint64_t role)
{
    return sleeper.roles[role % SLEEPER_ROLES] == role_tag(role);
}

#endif
