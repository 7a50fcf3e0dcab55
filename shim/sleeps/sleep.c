#include "shim/sleeps/sleep.h"

#include "shim/blame/blame.h"
#include "shim/recording/live_waits.h"
#include "shim/runtime/clock.h"
#include "shim/sleeps/sleep_roles.h"
#include "shim/sleeps/yields.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/thinning.h"

/* A thread that is back asleep this soon has done nothing but look. */
#define FUTILE_WITHIN_NS 20000

/* One that is back this soon after a time-out has not given up, though it may have been queued. */
#define RETRY_WITHIN_NS 8000000

/* The code of one sleep in this many is checked by a walk, and that of every sleep this long. */
#define CHECKED_ONE_IN 61
#define CHECKED_AFTER_NS 10000000

/* What the steps that need no own work cost, in readings of the clock. */
#define JOINING_READS 3
#define WALKING_READS 12

#define SLEEPING(lock_kind) \
    [lock_kind] = {lock_kind, .timed_out = SLEEP_TIMED_OUT, .also_success = SLEEP_CUT_SHORT}
const struct primitive sleep_primitives[LOCK_KIND_COUNT] = {
    SLEEPING(LOCK_CONDITION), SLEEPING(LOCK_SEMAPHORE), SLEEPING(LOCK_FUTEX)};

/* Not by the lots of thinning.h, of which the next is already spoken for. */
static bool is_due_for_check(void)
{
    return ++sleeper.sleeps % CHECKED_ONE_IN == 0;
}

static wait_key find_code(struct sleep *sleep, bool must_walk)
{
    sleep_site_find(&sleep->code, must_walk);
    if (sleep->code.is_walked)
        budget_count_unsampled(WALKING_READS);
    return queue_of_code(sleep->code.stack_hash);
}

static wait_key find_queue(struct sleep *sleep)
{
    struct sleep_word *word = sleep->word;
    if (word && load_relaxed(word->is_shared))
        return queue_of_word(sleep->call.lock);
    wait_key queue = sleep_may_be_pythons(sleep->call.primitive->kind)
                         ? python_queue(sleep->call.lock, sleep->call.site)
                         : 0;
    sleep->code.is_walked = queue != 0;
    if (!queue)
        queue = find_code(sleep, is_due_for_check());
    if (word && load_relaxed(word->is_global) &&
        sleep_site_has_one_global(&sleep->code, sleep->call.lock))
        queue = queue_of_word(sleep->call.lock);
    if (word)
        store_relaxed(word->queue, queue);
    return queue;
}

/* For a thread that sleeps on the word that last woke it, and has not woken that word since. */
static void note_return(struct sleep *sleep)
{
    uint64_t since_ns = sleep->wait.began_ns ? sleep->wait.began_ns : clock_now_ns();
    bool is_futile = elapsed_ns(sleeper.woken_ns, since_ns) < FUTILE_WITHIN_NS;
    if (is_futile)
        sleep->wait.traits |= TRAIT_FUTILE | (sleeper.has_signalled ? TRAIT_FEEDING : 0);
    /* A lock that was taken again before this thread came has the same value as before. */
    bool has_lost_a_race = is_futile && sleep->call.primitive->kind == LOCK_FUTEX &&
                           sleep->futex_value == sleeper.futex_value;
    if (sleep->word && !has_lost_a_race && sleeper.was_watched)
        sleep_word_note_passing(sleep->word, false);
    if (sleep->word && sleep->shared.note)
        store_relaxed(sleep->shared.note->is_passed_on,
                      sleep_word_is_always_passed_on(sleep->word));
}

static never_inline wait_key find_shared_queue(struct sleep *sleep, const struct word_call *call)
{
    find_code(sleep, is_due_for_check());
    sleep->shared = shared_word_join(call, &sleep->code);
    return sleep->shared.queue;
}

/* For how long this thread has been trying already, in sleeps that timed out. */
static uint64_t tried_for_ns(const void *address)
{
    if (likely(sleeper.timed_out_on != address))
        return 0;
    uint64_t now_ns = clock_now_ns();
    return elapsed_ns(sleeper.timed_out_ns, now_ns) < RETRY_WITHIN_NS
               ? elapsed_ns(sleeper.tried_since_ns, now_ns)
               : 0;
}

bool sleep_begin_fully(struct sleep *sleep, const struct word_call *call)
{
    if (unlikely(!own_work_is_at_hand()) && !own_work_set_up())
        return false;
    budget_count_unsampled(JOINING_READS);
    uint64_t yielded_ns = yields_take_start_ns();
    sleep->call =
        (struct call){&sleep_primitives[call->kind], (void *)call->address, .site = call->site};
    sleep->word = sleep_word_join(call->address, call->kind, call->site);
    sleep->is_counted = sleep->word;
    sleep->shared = (struct shared_word){0};
    sleep->futex_value = call->futex_value;
    sleep->code = (struct sleep_site){call->site, .frame = (uintptr_t)sleep};
    wait_key shared_queue = unlikely(call->may_be_shared) ? find_shared_queue(sleep, call) : 0;
    wait_key queue = shared_queue ? shared_queue : find_queue(sleep);
    if (!wait_begin_again(&sleep->wait, &sleep->call, queue, tried_for_ns(call->address))) {
        if (sleep->word)
            sleep_word_leave(sleep->word, false);
        if (sleep->shared.note)
            shared_word_leave(&sleep->shared);
        return false;
    }
    if (sleep->word) {
        store_relaxed(sleep->word->slept_ns, sleep->wait.coarse_ns);
        store_relaxed(sleep->word->sleeper_tid, (uint16_t)self.tid);
    }
    if (yielded_ns && sleep->wait.began_ns)
        sleep->wait.began_ns = sleep->wait.blocked_ns = yielded_ns;
    if (sleeper.woken_from == call->address)
        note_return(sleep);
    role_remember(sleep->word && !shared_queue ? role_of_sleepers(sleep->word) : role_in(queue, 0));
    return true;
}

struct sleep_word *sleep_also_on(const struct sleep *sleep, const void *address)
{
    struct sleep_word *word = sleep_word_join(address, LOCK_FUTEX, sleep->call.site);
    if (word) {
        store_relaxed(word->queue, sleep->wait.key);
        store_relaxed(word->is_shared, false);
    }
    return word;
}

/* The word may have turned out to be shared, or the code not to be as the last time. */
static wait_key queue_in_hindsight(struct sleep *sleep)
{
    wait_key queue = sleep->wait.key;
    if (word_of_queue(queue) || sleep->shared.queue)
        return queue;
    if (sleep->word && load_relaxed(sleep->word->is_shared))
        return queue_of_word(sleep->call.lock);
    bool is_long = elapsed_ns(sleep->wait.began_ns, sleep->ended_ns) >= CHECKED_AFTER_NS;
    return is_long && !sleep->code.is_walked ? find_code(sleep, true) : queue;
}

/* A word that is its sleeper's own is never passed on, so who woke it is all there is to know. */
static bool is_among_peers(const struct sleep_word *word, enum sleep_outcome outcome)
{
    if (outcome == SLEEP_TIMED_OUT || word_of_queue(sleep_word_queue(word)))
        return sleep_word_is_passed_on(word);
    return load_relaxed(word->was_woken_by_peer);
}

static never_inline void leave_shared_word(const struct sleep *sleep, bool is_woken)
{
    shared_word_leave(&sleep->shared);
    /* A waker elsewhere cannot tell how long this thread took to run. */
    struct board_rest rest =
        is_woken ? board_take_rest(&sleep->wait.ticket) : (struct board_rest){0};
    struct instance *instance = sleep->wait.instance;
    if (rest.wait_ns)
        add_relaxed(*(rest.is_wake_up ? &instance->wake_up_ns : &instance->unseen_holder_ns),
                    rest.wait_ns);
}

void sleep_record_fully(struct sleep *sleep, enum sleep_outcome outcome, uint64_t until_ns)
{
    struct wait *wait = &sleep->wait;
    if (wait->is_brief) {
        wait_fill(wait);
        sleep->shared = (struct shared_word){0};
        sleep->code = (struct sleep_site){sleep->call.site, .frame = (uintptr_t)sleep};
    }
    bool is_woken = outcome == SLEEP_WOKEN;
    bool may_move = is_woken && !wait->earlier_ns && wait->began_ns && until_ns == sleep->ended_ns;
    struct hold hold = {.key = may_move ? queue_in_hindsight(sleep) : sleep->wait.key};
    if (sleep->word && is_among_peers(sleep->word, outcome))
        wait->traits |= TRAIT_PEER;
    bool wake_was_seen = wait->instance &&
                         load_relaxed(wait->instance->charged_ns) + BLAME_STEP_NS >= wait->began_ns;
    wait->ended_ns = until_ns;
    if (likely(hold.key == sleep->wait.key)) {
        wait_end(wait, outcome, &hold, NULL);
    } else {
        wait_end(wait, SLEEP_FAILED, &hold, NULL);
        wait_record_past(&sleep->call, wait->began_ns, wait->traits, &hold, NULL);
    }
    if (unlikely(sleep->shared.note))
        leave_shared_word(sleep, is_woken);
    sleeper.timed_out_on = outcome == SLEEP_TIMED_OUT && wait->began_ns ? sleep->call.lock : NULL;
    if (sleeper.timed_out_on) {
        sleeper.tried_since_ns = wait->began_ns - wait->earlier_ns;
        sleeper.timed_out_ns = sleep->ended_ns;
    }
    if (is_woken) {
        sleeper_note_wake(sleep, wake_was_seen && !sleep->shared.queue ? hold.key : 0);
        sleeper.waker_tid = sleep->word ? load_relaxed(sleep->word->waker_tid) : 0;
        sleeper_note_exchange(&sleeper.not_answered, sleeper.waker_tid == sleeper.last_woken_tid);
    } else {
        sleeper.woken_from = NULL;
    }
}
