/*
 * A *word* is what threads sleep on: a futex, a condition or a semaphore. This table lets a wake
 * find a word's sleepers, and remembers how the word has behaved.
 *
 * Sleepers that are taken to wait for the same thing form a *queue*, which is sampled and blamed as
 * one lock is. A word that threads share is a queue of its own. Any other may belong to its
 * sleeper, and says nothing of what that waits for: its queue is the code that sleeps on it.
 *
 * Any thread may call these at any time. A race can misplace a sample, but never a store.
 */
#ifndef SHIM_SLEEPS_SLEEP_WORDS_H
#define SHIM_SLEEPS_SLEEP_WORDS_H

#include "shim/base/wait_key.h"
#include "shim/runtime/process.h"

#define SLEEP_WORD_BITS 12
#define SLEEP_WORD_WAYS 8

/* The two halves of `sleepers`. */
#define ONE_ASLEEP 1U
#define ONE_SIGNALLED (1U << 16)

/* For `passing`: where it starts, and from where on a word counts as passed on. */
#define PASSING_AT_FIRST 128
#define PASSING_LIKE_A_LOCK 192

struct sleep_word {
    _Alignas(64) const void *address; /* NULL in an entry never used */
    wait_key queue;                   /* of its last sleeper, unless it is shared */
    const void *mutex;                /* of a condition's sleepers */
    uint64_t signalled_ns; /* on average, of the sleepers that are signalled and not yet back */
    uint64_t slept_ns;     /* when the last sleep began, by the coarse clock */
    uint32_t sleepers;     /* those in the call, and how many of them are signalled */
    uint32_t sleep_site;   /* the low bits of where the last sleeper called, */
    uint16_t wake_site;    /* of where the last one passed the word on, */
    uint16_t sleeper_tid;  /* and of the ids of its last sleeper and waker */
    uint16_t waker_tid;
    uint16_t retakes; /* the entry in which those that are signalled are counted */
    /* Of 256 sleepers lately, how many went on to wake the word themselves. Some locks skip that
       when nobody waits, so the second counts only those that left other sleepers behind. */
    uint8_t passing;
    uint8_t passing_in_company;
    uint8_t kind;
    bool has_had_several; /* asleep at once, and at the same site */
    bool was_woken_by_peer;
    bool is_shared; /* by threads */
    bool is_global;
    bool has_uncounted; /* sleepers: brief ones join only a condition, whose retakes need that */
};

/* One call that sleeps on a word, or wakes it. */
struct word_call {
    const void *address;
    uintptr_t site;
    enum lock_kind kind;
    bool may_be_shared; /* with other processes */
    union {
        uint32_t futex_value; /* what a futex must hold for the thread to sleep */
        uint32_t most;        /* how many a wake is for */
    };
};

#define SLEEPER_ROLES 32

/* Where one thread has slept, from which its wakes are judged. */
struct sleeper {
    const void *woken_from; /* the word of its last sleep, until it wakes that word itself */
    wait_key woken_queue;   /* 0 if no wake was seen */
    uint64_t woken_ns;
    const void *timed_out_on; /* the word of its last sleep, if that timed out */
    uint64_t tried_since_ns, timed_out_ns;
    uint32_t futex_value; /* for which it slept there */
    uint16_t waker_tid;
    uint16_t last_woken_tid; /* of the thread that it woke last */
    /* Each is 0 if lately it has only woken its own waker, or been woken by whom it woke. */
    uint8_t not_answering;
    uint8_t not_answered;
    uint8_t sleeps;     /* it wraps */
    bool had_company;   /* it left others asleep */
    bool was_watched;   /* its last sleep was tracked, so what it does next is evidence */
    bool has_signalled; /* since it was woken */
    uint16_t roles[SLEEPER_ROLES]; /* a tag for each of the queues that it slept in lately */
};

extern hidden __thread struct sleeper sleeper __attribute__((tls_model("initial-exec")));

_Static_assert(sizeof(struct sleep_word) == 64, "a sleep and its wake share one cache line");

struct sleep_words {
    struct sleep_word words[(1 << SLEEP_WORD_BITS) + SLEEP_WORD_WAYS];
};

static inline uint32_t asleep_in(uint32_t sleepers)
{
    return sleepers % ONE_SIGNALLED;
}

static inline uint32_t signalled_in(uint32_t sleepers)
{
    return sleepers / ONE_SIGNALLED;
}

extern hidden struct room sleep_words_room;

always_inline struct sleep_word *sleep_word_home(const void *address)
{
    return &((struct sleep_words *)sleep_words_room.start)
                ->words[hash_lock(address, SLEEP_WORD_BITS)];
}

/* It does not touch the word. NULL if nobody has slept on it lately. */
always_inline struct sleep_word *sleep_word_find(const void *address)
{
    if (unlikely(!load_relaxed(sleep_words_room.start)))
        return NULL;
    struct sleep_word *word = sleep_word_home(address);
    for (int way = 0; way < SLEEP_WORD_WAYS; way++, word++) {
        const void *occupant = load_relaxed(word->address);
        if (!occupant)
            break;
        if (occupant == address)
            return word;
    }
    return NULL;
}

always_inline void sleep_word_count(struct sleep_word *word, uintptr_t site)
{
    if (asleep_in(add_relaxed(word->sleepers, ONE_ASLEEP))) {
        store_relaxed(word->is_shared, true);
        if (load_relaxed(word->sleep_site) == (uint32_t)site)
            store_relaxed(word->has_had_several, true);
    }
    store_relaxed(word->sleep_site, (uint32_t)site);
}

/* Counts the caller among a word's sleepers. NULL if all its places have sleepers of other words.
 */
struct sleep_word *sleep_word_join(const void *address, enum lock_kind kind, uintptr_t site);

/* Takes the caller out again. Returns whether it was one of the signalled. */
bool sleep_word_leave(struct sleep_word *word, bool was_woken);

/* Marks up to `most` sleepers of a condition as signalled, and returns how many. */
uint32_t sleep_word_signal(struct sleep_word *word, uint32_t most, uint64_t now_ns);

/* Notes whether this thread, which was woken here, went on to wake the word itself, as a lock's do.
 */
void sleep_word_note_passing(struct sleep_word *word, bool has_passed_on);

/* For the two counts of a dialogue. Among few threads, one exchange may well be chance. */
static inline void sleeper_note_exchange(uint8_t *doubt, bool is_dialogue)
{
    const uint8_t exchanges_in_a_row = 4;
    *doubt = is_dialogue ? *doubt - (*doubt > 0) : exchanges_in_a_row;
}

/* The word at this address has been destroyed. */
static inline void sleep_word_forget(const void *address)
{
    struct sleep_word *word = sleep_word_find(address);
    if (word)
        store_relaxed(word->kind, LOCK_UNKNOWN);
}

static inline bool sleep_word_is_always_passed_on(const struct sleep_word *word)
{
    return load_relaxed(word->passing) >= PASSING_LIKE_A_LOCK;
}

static inline bool sleep_word_is_passed_on(const struct sleep_word *word)
{
    return sleep_word_is_always_passed_on(word) ||
           load_relaxed(word->passing_in_company) >= PASSING_LIKE_A_LOCK;
}

static inline wait_key sleep_word_queue(const struct sleep_word *word)
{
    return load_relaxed(word->is_shared) ? queue_of_word(load_relaxed(word->address))
                                         : load_relaxed(word->queue);
}

#endif
