#include "shim/locks/try_loop.h"

#include "shim/blame/blame.h"
#include "shim/blame/instances.h"
#include "shim/glibc/mutex_futex.h"
#include "shim/locks/mutex.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/countdowns.h"
#include "shim/runtime/tuning.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/holds.h"
#include "shim/waits/thinning.h"

/* Tries this close are a spin. Those further apart than the longest gap are no loop. */
#define SPIN_GAP_NS 5000
#define LONGEST_GAP_NS 50000000

/* What a short sleep takes of a thread's CPU time, at most. */
#define SLEEP_CPU_NS 100000

/* An interrupt looks like work, and being preempted like rest. So a site's gaps vote. */
#define MOST_REST 8
#define WORK_VOTES 2

/* A site that was seen to work between its tries is left alone for this many failures. */
#define FAILURES_SKIPPED 256

/*
 * To be blamed, a mutex's holder must be sent down its slow path, which costs it a system call. So
 * the start of a loop is blamed only for one loop in so many, with that weight.
 */
#define START_NS 50000
#define STARTS_BLAMED_ONE_IN 64

/* Once a thread has spun for this long, it makes this many tries unseen between two that are noted.
 */
#define SETTLED_SPIN_NS 20000
#define TRIES_PASSED 100

/* What the steps that need no own work cost, in readings of the clock. */
#define NOTING_READS 3
#define CPU_TIME_READS 15

/*
 * While it lasts, the lock has an entry among the thread's holds, with no site. That keeps the
 * try that succeeds off the fast path.
 */
static __thread struct {
    const void *lock;
    uintptr_t site;
    uintptr_t looping_site; /* where tries were last seen to be a loop, */
    uintptr_t working_site; /* and where not */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t cpu_ns;     /* the thread's, at the last try; 0 if it was not read */
    uint64_t passing_ns; /* when tries began to pass unseen, which is then the time of `cpu_ns` */
    uint16_t skips;
    int8_t rest; /* the votes for it, less those for work */
    uint8_t start_weight;
    bool has_spun;
} loop __attribute__((tls_model("initial-exec")));

__thread struct passing_tries passing_tries __attribute__((tls_model("initial-exec")));

static struct hold *loop_entry(void)
{
    struct hold *entry = loop.lock ? hold_find(loop.lock) : NULL;
    return entry && !entry->site ? entry : NULL;
}

static void forget(void)
{
    struct hold *entry = loop_entry();
    if (entry)
        hold_take_out(entry, &(struct hold){0});
    if (passing_tries.left)
        *countdown_of(passing_tries.lock) += passing_tries.left;
    passing_tries.left = 0;
    loop.lock = NULL;
}

/* They are taken off the countdown beforehand, so that failed tries are sampled as ever. */
static void let_tries_pass(uint64_t now_ns)
{
    if (!loop.passing_ns) {
        loop.passing_ns = now_ns;
        loop.cpu_ns = clock_cpu_ns(CLOCK_THREAD_CPUTIME_ID);
        budget_count_unsampled(CPU_TIME_READS);
    }
    int32_t *countdown = countdown_of(loop.lock);
    if (!loop.cpu_ns || passing_tries.left || *countdown <= 1)
        return;
    passing_tries = (struct passing_tries){loop.lock, *countdown > TRIES_PASSED ? TRIES_PASSED
                                                                                : *countdown - 1};
    *countdown -= passing_tries.left;
}

/* Unseen tries may have had sleeps between them. If so, the thread has used little CPU since. */
static bool is_given_up(uint64_t now_ns)
{
    uint64_t gap_ns = elapsed_ns(loop.last_ns, now_ns);
    if (gap_ns <= LONGEST_GAP_NS)
        return false;
    if (!loop.passing_ns || !loop.cpu_ns || gap_ns / TRIES_PASSED > LONGEST_GAP_NS)
        return true;
    uint64_t spun_ns = elapsed_ns(loop.passing_ns, loop.last_ns);
    return elapsed_ns(loop.cpu_ns, clock_cpu_ns(CLOCK_THREAD_CPUTIME_ID)) > spun_ns + gap_ns / 8;
}

static void start(const struct call *call, uint64_t now_ns)
{
    forget();
    /* Some programs try a lock to check that they hold it. */
    if (hold_find(call->lock) || lock_owner(call->lock, call->primitive->kind) == self.tid)
        return;
    hold_begin(&(struct hold){.key = key_of_lock(call->lock), .mode = call->primitive->mode});
    loop.lock = call->lock;
    loop.site = call->site;
    loop.first_ns = loop.last_ns = now_ns;
    loop.cpu_ns = loop.passing_ns = 0;
    loop.has_spun = false;
    loop.start_weight =
        is_thinned_out(UINT32_MAX / STARTS_BLAMED_ONE_IN) ? 0 : STARTS_BLAMED_ONE_IN;
}

/* Judges a gap by the thread's CPU time. The first of a loop has no reading before it. */
static bool has_worked(uint64_t gap_ns)
{
    uint64_t before_ns = loop.cpu_ns;
    if (!(loop.cpu_ns = clock_cpu_ns(CLOCK_THREAD_CPUTIME_ID)))
        return true;
    budget_count_unsampled(CPU_TIME_READS);
    uint64_t worked_ns = elapsed_ns(before_ns, loop.cpu_ns);
    if (!before_ns)
        return false;
    bool is_work = worked_ns > SLEEP_CPU_NS || worked_ns > gap_ns / 2;
    int rest = (loop.looping_site == loop.site ? loop.rest : 0) + (is_work ? -WORK_VOTES : 1);
    loop.rest = (int8_t)(rest < MOST_REST ? rest : MOST_REST);
    loop.looping_site = rest > 0 ? loop.site : 0;
    return rest < 0;
}

/* The releases of other locks never learn of a thread that only tries. */
static bool can_be_blamed(const struct call *call)
{
    enum lock_kind kind = call->primitive->kind;
    return kind == LOCK_SPINLOCK || (kind == LOCK_MUTEX && mutex_is_understood(call->lock));
}

static uint64_t weighted_ns(uint64_t from_ns, uint64_t to_ns)
{
    uint64_t start_ends_ns = loop.first_ns + START_NS;
    uint64_t in_start_ns = elapsed_ns(from_ns, to_ns < start_ends_ns ? to_ns : start_ends_ns);
    return in_start_ns * loop.start_weight + (elapsed_ns(from_ns, to_ns) - in_start_ns);
}

static void blame_holder(const struct call *call, uint64_t wait_ns, uint64_t now_ns)
{
    enum lock_kind kind = call->primitive->kind;
    struct instance *instance = instance_find(key_of_lock(call->lock));
    struct own_work work;
    if (!(instance && instance_is_current(instance, key_of_lock(call->lock), kind)) &&
        own_work_enter(&work, now_ns)) {
        instance = instance_for(key_of_lock(call->lock), kind, USE_CONTENDED, now_ns);
        own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    }
    if (!instance)
        return;
    blame_add_past(instance, wait_ns, now_ns);
    if (kind == LOCK_MUTEX)
        mutex_ask_for_wake(call->lock);
}

void try_loop_note_failure(const struct call *call)
{
    if (!own_work_is_at_hand() || !clock_is_cheap())
        return;
    if (!tuning_is_enabled()) {
        passing_tries = (struct passing_tries){call->lock, TRIES_PASSED};
        return;
    }
    if (call->site == loop.working_site && loop.skips && loop.skips--)
        return;
    uint64_t now_ns = clock_now_ns(), gap_ns = elapsed_ns(loop.last_ns, now_ns);
    budget_count_unsampled(NOTING_READS);
    if (call->lock != loop.lock || is_given_up(now_ns) || !loop_entry()) {
        start(call, now_ns);
        return;
    }
    loop.site = call->site;
    if (gap_ns <= SPIN_GAP_NS) {
        loop.has_spun = true;
        loop.looping_site = call->site;
        if (call->primitive->kind == LOCK_MUTEX && mutex_is_understood(call->lock) &&
            mutex_kind(call->lock) == PTHREAD_MUTEX_TIMED_NP &&
            elapsed_ns(loop.first_ns, now_ns) > SETTLED_SPIN_NS)
            let_tries_pass(now_ns);
    } else if (!loop.has_spun && has_worked(gap_ns)) {
        loop.skips = loop.working_site == call->site ? FAILURES_SKIPPED : 0;
        loop.working_site = call->site;
        forget();
        return;
    }
    if (loop.rest == MOST_REST && loop.working_site == call->site)
        loop.working_site = 0;
    uint64_t wait_ns = weighted_ns(loop.last_ns, now_ns);
    loop.last_ns = now_ns;
    if (wait_ns && loop.looping_site == call->site && can_be_blamed(call))
        blame_holder(call, wait_ns, now_ns);
}

uint64_t try_loop_end(const struct call *call, bool has_lock)
{
    if (likely(call->lock != loop.lock))
        return 0;
    bool is_loop = loop_entry() && loop.looping_site == loop.site && own_work_is_at_hand();
    forget();
    uint64_t now_ns = is_loop ? clock_now_ns() : 0;
    if (!is_loop || is_given_up(now_ns))
        return 0;
    /* Since the last release the lock has been free, and the wait's end charges that to nobody. */
    struct instance *instance =
        has_lock && can_be_blamed(call) ? instance_find(key_of_lock(call->lock)) : NULL;
    uint64_t released_ns = instance ? load_relaxed(instance->charged_ns) : 0;
    if (released_ns > loop.last_ns)
        blame_add_past(instance, weighted_ns(released_ns, now_ns), now_ns);
    return loop.first_ns;
}

void try_loop_expire(uint64_t now_ns)
{
    if (loop.lock && is_given_up(now_ns))
        forget();
}
