#include "shim/sleeps/retake.h"

#include "shim/blame/blame.h"
#include "shim/blame/instances.h"
#include "shim/runtime/clock.h"
#include "shim/upkeep/own_work.h"

#define RETAKE_BITS 9
#define RETAKE_WAYS 4

/*
 * Waking up takes some microseconds, in which a mutex may be held at nobody's cost. So holds stand
 * in the way once they add up to more than that, not counting the briefest. While they go on doing
 * so, each one does.
 */
#define BRIEF_HOLD_NS 1000
#define IN_THE_WAY_NS 20000
#define GOING_ON_NS 200000

/* The threads that are on their way back to one mutex. Races misplace a little time, no more. */
struct retakes {
    _Alignas(64) const void *mutex;
    int32_t count;
    uint64_t accrued_ns; /* their waiting that nobody has been given, up to the next field's time */
    uint64_t counted_ns;
    uint64_t taken_ns;   /* from when the present holder may have stood in their way */
    uint64_t held_ns;    /* since the last hold that did */
    uint64_t blocked_ns; /* when that one ended */
};

struct retake_table {
    struct retakes entries[(1 << RETAKE_BITS) + RETAKE_WAYS + 1]; /* entry 0 takes the overflow */
};

static ROOM_FOR(room, struct retake_table);
#define entries (((struct retake_table *)room.start)->entries)

static struct retakes *home_of(const void *mutex)
{
    return &entries[1 + hash_lock(mutex, RETAKE_BITS)];
}

static struct retakes *find(const void *mutex)
{
    struct retakes *home = home_of(mutex);
    for (struct retakes *entry = home; entry < home + RETAKE_WAYS; entry++) {
        const void *occupant = load_relaxed(entry->mutex);
        if (!occupant || occupant == mutex)
            return occupant ? entry : NULL;
    }
    return NULL;
}

static struct retakes *find_or_claim(const void *mutex)
{
    struct retakes *home = home_of(mutex), *found = find(mutex);
    for (struct retakes *entry = home; !found && entry < home + RETAKE_WAYS; entry++) {
        if (!load_relaxed(entry->count)) {
            store_relaxed(entry->mutex, mutex);
            store_relaxed(entry->blocked_ns, 0);
            found = entry;
        }
    }
    return found ? found : &entries[0];
}

static uint64_t accrued_by(struct retakes *retakes, uint64_t now_ns)
{
    int32_t count = load_relaxed(retakes->count);
    uint64_t stretch_ns = elapsed_ns(load_relaxed(retakes->counted_ns), now_ns);
    store_relaxed(retakes->counted_ns, now_ns);
    return count > 0 ? load_relaxed(retakes->accrued_ns) + (uint64_t)count * stretch_ns : 0;
}

/* Only a thread that holds the mutex may look at it, and so find out which lock it is. */
void retake_prepare(const struct sleep *sleep, const void *mutex)
{
    if (sleep->word)
        store_relaxed(sleep->word->mutex, mutex);
    if (sleep->wait.is_brief)
        return;
    const struct instance *instance =
        sleep->wait.has_stack ? instance_find(key_of_lock(mutex)) : NULL;
    struct own_work work;
    if (sleep->wait.has_stack &&
        !(instance && instance_is_current(instance, key_of_lock(mutex), LOCK_MUTEX)) &&
        own_work_enter(&work, 0)) {
        instance_for(key_of_lock(mutex), LOCK_MUTEX, USE_MAY_BE_CONTENDED, work.began_ns);
        own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    }
}

uint32_t retake_signal(struct sleep_word *word, uint32_t most, uint64_t now_ns)
{
    /* All that are signalled at one time must be counted in one entry, to be taken out of it. */
    if (!signalled_in(load_relaxed(word->sleepers)))
        store_relaxed(word->retakes,
                      (uint16_t)(find_or_claim(load_relaxed(word->mutex)) - entries));
    struct retakes *retakes = &entries[load_relaxed(word->retakes)];
    uint32_t count = sleep_word_signal(word, most, now_ns);
    store_relaxed(retakes->accrued_ns, accrued_by(retakes, now_ns));
    if (add_relaxed(retakes->count, (int32_t)count) <= 0) {
        store_relaxed(retakes->taken_ns, now_ns);
        store_relaxed(retakes->held_ns, 0);
    }
    return count;
}

static bool stood_in_the_way(struct retakes *retakes, uint64_t now_ns)
{
    uint64_t hold_ns = elapsed_ns(load_relaxed(retakes->taken_ns), now_ns);
    store_relaxed(retakes->taken_ns, now_ns);
    if (hold_ns < BRIEF_HOLD_NS)
        return false;
    uint64_t held_ns = load_relaxed(retakes->held_ns) + hold_ns;
    bool is_enough = held_ns >= IN_THE_WAY_NS ||
                     elapsed_ns(load_relaxed(retakes->blocked_ns), now_ns) < GOING_ON_NS;
    store_relaxed(retakes->held_ns, is_enough ? 0 : held_ns);
    return is_enough;
}

void retake_note_release(const void *mutex)
{
    struct retakes *retakes = own_work_is_at_hand() ? find(mutex) : NULL;
    if (likely(!retakes) || load_relaxed(retakes->count) <= 0)
        return;
    uint64_t now_ns = clock_now_ns();
    budget_count_unsampled(2);
    if (!stood_in_the_way(retakes, now_ns))
        return;
    store_relaxed(retakes->blocked_ns, now_ns);
    uint64_t accrued_ns = accrued_by(retakes, now_ns);
    store_relaxed(retakes->accrued_ns, 0);
    struct instance *instance = instance_find(key_of_lock(mutex));
    if (instance)
        blame_add_past(instance, accrued_ns, now_ns);
}

uint64_t retake_finish(const struct sleep *sleep, bool was_woken)
{
    struct sleep_word *word = sleep->word;
    if (!word)
        return 0;
    uint64_t signalled_ns = load_relaxed(word->signalled_ns);
    struct retakes *retakes = &entries[load_relaxed(word->retakes)];
    if (!sleep_word_leave(word, was_woken))
        return 0;
    uint64_t wake_up_ns = accrued_by(retakes, sleep->ended_ns);
    store_relaxed(retakes->accrued_ns, 0);
    store_relaxed(retakes->taken_ns, sleep->ended_ns);
    add_relaxed(retakes->count, -1);

    if (signalled_ns < sleep->wait.blocked_ns)
        signalled_ns = sleep->wait.blocked_ns;
    if (load_relaxed(retakes->blocked_ns) <= signalled_ns || signalled_ns >= sleep->ended_ns)
        return 0;
    struct instance *instance = instance_find(key_of_lock(load_relaxed(retakes->mutex)));
    if (instance)
        add_relaxed(instance->wake_up_ns, wake_up_ns);
    return signalled_ns;
}
