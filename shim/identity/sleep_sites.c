#include "shim/identity/sleep_sites.h"

#include "shim/runtime/process.h"
#include "shim/runtime/thread.h"

#define SITE_BITS 12

#define MOST_OWN_FRAMES 5

/* One site at one depth of one stack has had the same callers this often, or has had different. */
enum trust {
    TRUSTED = 2,
    AMBIGUOUS = 3,
};

union known_site {
    struct {
        uint32_t stack_hash;
        uint32_t tag : 30;
        uint32_t trust : 2;
    };
    uint64_t whole;
};

struct known_sites {
    uint64_t sites[1 << SITE_BITS];
};

static ROOM_FOR(room, struct known_sites);

__thread const struct lent_site *lent_site __attribute__((tls_model("initial-exec")));

static never_inline uint32_t walk(uintptr_t site)
{
    uintptr_t frames[MOST_OWN_FRAMES + SLEEP_FRAMES];
    bool is_truncated;
    size_t depth =
        unwind_stack(&self.unwind, frames, sizeof frames / sizeof *frames, &is_truncated);
    size_t first = 0;
    while (first < depth && frames[first] != site)
        first++;
    uint64_t hash = hash_add(load_relaxed(shim.unloads), site);
    for (size_t i = first + 1; i < depth && i < first + SLEEP_FRAMES; i++)
        hash = hash_add(hash, frames[i]);
    return (uint32_t)hash;
}

static uint64_t key_of(uintptr_t site, uintptr_t frame)
{
    return hash_add(hash_add(load_relaxed(shim.unloads), site), frame);
}

static uint64_t *entry_for(uint64_t key)
{
    return &((struct known_sites *)room.start)->sites[key >> (64 - SITE_BITS)];
}

uint32_t sleep_site_recall(uintptr_t site, uintptr_t frame)
{
    uint64_t key = key_of(site, frame);
    union known_site known = {.whole = load_relaxed(*entry_for(key))}, now = {.tag = (uint32_t)key};
    return known.tag == now.tag && known.trust == TRUSTED ? known.stack_hash : 0;
}

void sleep_site_find(struct sleep_site *found, bool must_walk)
{
    uint64_t key = key_of(found->site, found->frame), *entry = entry_for(key);
    union known_site known = {.whole = load_relaxed(*entry)}, now = {.tag = (uint32_t)key};
    bool is_known = known.tag == now.tag;
    found->stack_hash = known.stack_hash;
    found->is_walked = must_walk || !is_known || known.trust != TRUSTED;
    if (!found->is_walked)
        return;
    found->stack_hash = now.stack_hash = walk(found->site);
    if (is_known && (known.stack_hash != now.stack_hash || known.trust == AMBIGUOUS))
        now.trust = AMBIGUOUS;
    else if (is_known)
        now.trust = known.trust + (known.trust < TRUSTED);
    if (now.whole != known.whole)
        store_relaxed(*entry, now.whole);
}

bool sleep_site_has_one_global(const struct sleep_site *found, const void *address)
{
    /* The stack's hash, above the low half of its word's address or, for several, zero. */
    static uint64_t first_words[256];
    uint64_t *entry = &first_words[found->stack_hash % (sizeof first_words / sizeof *first_words)];
    uint64_t several = (uint64_t)found->stack_hash << 32,
             only = several | (uint32_t)(uintptr_t)address;
    uint64_t known = load_relaxed(*entry);
    uint64_t now = known == only || known >> 32 != found->stack_hash ? only : several;
    if (now != known)
        store_relaxed(*entry, now);
    return now == only;
}
