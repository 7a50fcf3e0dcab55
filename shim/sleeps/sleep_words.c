#include "shim/sleeps/sleep_words.h"

#include "shim/blame/instances.h"
#include "shim/runtime/clock.h"
#include "shim/unwind/find_module.h"
#include "shim/upkeep/own_work.h"

ROOM_FOR(sleep_words_room, struct sleep_words);

/* A word that other code sleeps on, after a rest this long, is a new one at an old address. */
#define REUSE_AFTER_NS 100000000

__thread struct sleeper sleeper __attribute__((tls_model("initial-exec")));

static struct sleep_word *find_idlest(const void *address)
{
    struct sleep_word *home = sleep_word_home(address), *idlest = NULL;
    for (struct sleep_word *word = home; word < home + SLEEP_WORD_WAYS; word++) {
        if (!load_relaxed(word->address))
            return word;
        if (!load_relaxed(word->sleepers) &&
            (!idlest || load_relaxed(word->slept_ns) < load_relaxed(idlest->slept_ns)))
            idlest = word;
    }
    return idlest;
}

static void start_afresh(struct sleep_word *word, const void *address, enum lock_kind kind)
{
    store_relaxed(word->queue, 0);
    store_relaxed(word->kind, kind);
    store_relaxed(word->is_shared, false);
    store_relaxed(word->is_global, find_module((uintptr_t)address, &(struct dl_find_object){0}));
    store_relaxed(word->passing, PASSING_AT_FIRST);
    store_relaxed(word->passing_in_company, PASSING_AT_FIRST);
    store_relaxed(word->has_had_several, false);
    store_relaxed(word->has_uncounted, false);
    struct own_work work;
    if (!load_relaxed(word->is_global) && instance_find(queue_of_word(address)) &&
        own_work_enter(&work, 0)) {
        instance_forget(queue_of_word(address));
        own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    }
}

static never_inline struct sleep_word *claim(const void *address, enum lock_kind kind)
{
    struct sleep_word *word = find_idlest(address);
    if (!word)
        return NULL;
    const void *occupant = load_relaxed(word->address);
    if (occupant == address ||
        !__atomic_compare_exchange_n(&word->address, &occupant, address, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        return occupant == address ? word : NULL;
    start_afresh(word, address, kind);
    return word;
}

static bool is_reused(const struct sleep_word *word, enum lock_kind kind, uintptr_t site)
{
    return !load_relaxed(word->sleepers) &&
           (load_relaxed(word->kind) != kind ||
            (load_relaxed(word->sleep_site) != (uint32_t)site &&
             !load_relaxed(word->has_uncounted) &&
             elapsed_ns(load_relaxed(word->slept_ns), clock_coarse_ns()) > REUSE_AFTER_NS));
}

struct sleep_word *sleep_word_join(const void *address, enum lock_kind kind, uintptr_t site)
{
    struct sleep_word *word = sleep_word_find(address);
    if (word && unlikely(is_reused(word, kind, site)))
        start_afresh(word, address, kind);
    if (!word && !(word = claim(address, kind)))
        return NULL;
    sleep_word_count(word, site);
    return word;
}

static bool change_sleepers(struct sleep_word *word, uint32_t *from, uint32_t to)
{
    return __atomic_compare_exchange_n(&word->sleepers, from, to, true, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

bool sleep_word_leave(struct sleep_word *word, bool was_woken)
{
    uint32_t sleepers = load_relaxed(word->sleepers);
    bool was_signalled;
    do /* One that times out as it is signalled must take the signal along. */
        was_signalled =
            signalled_in(sleepers) && (was_woken || signalled_in(sleepers) == asleep_in(sleepers));
    while (
        !change_sleepers(word, &sleepers, sleepers - ONE_ASLEEP - was_signalled * ONE_SIGNALLED));
    sleeper.had_company = asleep_in(sleepers) - signalled_in(sleepers) + was_signalled > 1;
    return was_signalled;
}

uint32_t sleep_word_signal(struct sleep_word *word, uint32_t most, uint64_t now_ns)
{
    uint32_t sleepers = load_relaxed(word->sleepers), count;
    do {
        count = asleep_in(sleepers) - signalled_in(sleepers);
        if (count > most)
            count = most;
    } while (count && !change_sleepers(word, &sleepers, sleepers + count * ONE_SIGNALLED));

    /* Which of them a signal wakes is unknown, but their mean time gives the same sum. */
    uint32_t earlier = signalled_in(sleepers);
    uint64_t age_ns = elapsed_ns(load_relaxed(word->signalled_ns), now_ns);
    if (count)
        store_relaxed(word->signalled_ns,
                      earlier ? now_ns - age_ns * earlier / (earlier + count) : now_ns);
    return count;
}

static void move_share(uint8_t *share, bool is_up)
{
    int old = load_relaxed(*share);
    store_relaxed(*share, (uint8_t)(old + ((is_up ? UINT8_MAX : 0) - old) / 4));
}

void sleep_word_note_passing(struct sleep_word *word, bool has_passed_on)
{
    move_share(&word->passing, has_passed_on);
    if (sleeper.had_company)
        move_share(&word->passing_in_company, has_passed_on);
    if (sleep_word_is_always_passed_on(word))
        store_relaxed(word->is_shared, true);
}
