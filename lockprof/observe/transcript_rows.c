#include "lockprof/observe/transcript_rows.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/observe/calibration.h"
#include "lockprof/observe/lock_classes.h"
#include "lockprof/profile/processes.h"

#include <math.h>

#define MOST_INSTANCES 100000

/* One class of lock. */
struct class_sums {
    double moved_ns, products, separate_variance;
    double spread; /* what each row's variance is multiplied by, as threads wait together */
    /* The rest leaves out what the shim has counted. */
    struct estimate wait_ns;
    double blamed_ns, binned_ns;
};

struct transcript {
    struct naming *naming;
    const struct ledger *ledger;
    struct profile *profile;
    struct calibration *calibrations;
    GArray *classes;
};

static struct class_sums *sums_of(struct transcript *transcript, const struct lock_ref *lock)
{
    uint32_t class = class_of(transcript->naming, lock);
    if (class >= transcript->classes->len)
        g_array_set_size(transcript->classes, class + 1);
    return &g_array_index(transcript->classes, struct class_sums, class);
}

static uint32_t thread_of(const struct transcript *transcript, uint32_t account)
{
    const struct account *own = account_at(transcript->ledger, account);
    return profile_intern_thread_of(transcript->profile, own->name, own->tid, own->process.pid);
}

/* The variance of a lock's total is that of its weight from one moment to the next. */
static void find_spreads(struct transcript *transcript)
{
    const struct ledger *ledger = transcript->ledger;
    for (guint i = 0; i < ledger->times.entries->len; i++) {
        const struct time_tally *tally = tally_at(ledger->times, struct time_tally, i);
        if (!tally->key.lock.stack || tally->key.account == STAND_IN_ACCOUNT)
            continue;
        struct class_sums *sums = sums_of(transcript, &tally->key.lock);
        sums->moved_ns += tally->moved_ns;
        sums->products += tally->products;
        sums->separate_variance += tally_variance(ledger, tally);
    }
    double duration_ns = (double)(ledger->end_ns - ledger->start_ns);
    for (guint i = 0; i < transcript->classes->len; i++) {
        struct class_sums *sums = &g_array_index(transcript->classes, struct class_sums, i);
        double threads = sums->moved_ns / duration_ns;
        double variance = sums->products - threads * threads * ledger->gap_squares;
        sums->spread = sums->separate_variance > 0 ? variance / sums->separate_variance : 1;
    }
}

static uint16_t traits_of(const struct transcript *transcript, const struct time_tally *tally)
{
    const struct lock_ref *lock = &tally->key.lock;
    bool may_be_timer =
        lock_kind_may_be_idle(lock->kind) && tally->has_deadline && !tally->was_woken_early;
    bool is_quiet =
        lock_kind_may_be_idle(lock->kind) &&
        (tally->moved_ns < SELDOM * tally->weight_ns || tally->key.account == STAND_IN_ACCOUNT);
    return lock->traits | TRAIT_OBSERVED | (is_quiet ? TRAIT_QUIET : 0) |
           (may_be_timer ? TRAIT_TIMED_OUT : 0) |
           (g_hash_table_contains(transcript->naming->mutex_like, lock->stack) ? TRAIT_MUTEX_LIKE
                                                                               : 0);
}

static void add_wait(struct transcript *transcript, const struct time_tally *tally,
                     struct state_key place, struct estimate wait_ns)
{
    struct profile *profile = transcript->profile;
    const struct lock_ref *lock = &tally->key.lock;
    struct row_key key = {.lock = place.lock,
                          .stack = waiter_stack(transcript->naming, lock),
                          .thread = place.thread,
                          .mode = lock->mode,
                          .traits = traits_of(transcript, tally)};
    profile_add_figure(profile, profile_row_for(profile, &key), METRIC_WAIT_NS, wait_ns);
    profile_lock_at(profile, key.lock)->samples += tally->looks;
    profile_lock_at(profile, key.lock)->has_exact = false;
    profile->used_locks = true;
    struct class_sums *sums = sums_of(transcript, lock);
    estimate_add(&sums->wait_ns, wait_ns);
    double duration_ns = (double)(transcript->ledger->end_ns - transcript->ledger->start_ns);
    /* A remedy for throughput is none for a hang. */
    if (glibc_lock_of(lock) && tally->moved_ns > SELDOM * tally->weight_ns &&
        (double)sums->wait_ns.value > NOTABLE_THREADS * duration_ns)
        profile_add_note(profile, "For the %s: %s", glibc_lock_of(lock)->what,
                         glibc_lock_of(lock)->remedy);
}

static void add_sleep(struct transcript *transcript, const struct time_tally *tally)
{
    const struct lock_ref *lock = &tally->key.lock;
    double scale = transcript->calibrations[tally->key.account].scale;
    struct estimate time_ns = {llround(scale * tally->weight_ns),
                               tally_variance(transcript->ledger, tally)};
    time_ns.variance *= tally->key.account == STAND_IN_ACCOUNT ? scale * scale : 1;
    time_ns.variance *= lock->stack ? fmax(sums_of(transcript, lock)->spread, 1) : 1;
    struct state_key key = {
        thread_of(transcript, tally->key.account), tally->key.state,
        lock->stack ? class_of(transcript->naming, lock) : NO_LOCK,
        tally->key.place ? name_stack(transcript->naming, tally->key.place, !lock->stack) : 0};
    profile_add_state_time(transcript->profile, key, time_ns);
    if (lock->stack && !is_counted_by_shim(transcript->naming, lock))
        add_wait(transcript, tally, key, time_ns);
}

static void add_times(struct transcript *transcript)
{
    const struct ledger *ledger = transcript->ledger;
    for (guint i = 0; i < ledger->times.entries->len; i++) {
        const struct time_tally *tally = tally_at(ledger->times, struct time_tally, i);
        double weight_ns = transcript->calibrations[tally->key.account].scale * tally->weight_ns;
        if (tally->key.state != STATE_RUNNING && weight_ns >= 1)
            add_sleep(transcript, tally);
    }
    for (guint i = 0; i < ledger->accounts->len; i++) {
        const struct calibration *calibration = &transcript->calibrations[i];
        const struct estimate rest[] = {
            [STATE_UNEXPLAINED] = {.value = (int64_t)calibration->unexplained_ns},
            [STATE_RUNNING] = calibration->running_ns,
            [STATE_RUNNABLE] = calibration->runnable_ns};
        for (uint32_t state = 0; state < G_N_ELEMENTS(rest); state++)
            if (rest[state].value > 0)
                profile_add_state_time(
                    transcript->profile,
                    (struct state_key){thread_of(transcript, i), state, NO_LOCK, 0}, rest[state]);
    }
}

static void add_cause(struct transcript *transcript, const struct chain_tally *tally)
{
    struct naming *naming = transcript->naming;
    const struct chain *chain = &tally->key.chain;
    struct cause_key key = {.length = chain->length,
                            .state = chain->state,
                            .call = name_call(naming, chain->call),
                            .file = chain->file};
    for (uint32_t i = 0; i < chain->length; i++)
        key.links[i] = (struct cause_link){class_of(naming, &chain->links[i].lock),
                                           name_stack(naming, chain->links[i].holder, true)};
    profile_add_cause(transcript->profile, &key,
                      (struct estimate){llround(tally->weight_ns), tally->products});
}

/* Blame is a share of the lock's wait, so that the two add up to the same. */
static void add_blame(struct transcript *transcript, const struct chain_tally *tally)
{
    const struct chain_link *link = &tally->key.chain.links[0];
    const struct class_sums *sums = sums_of(transcript, &link->lock);
    if (is_counted_by_shim(transcript->naming, &link->lock) || sums->blamed_ns <= 0)
        return;
    double share = tally->weight_ns / sums->blamed_ns;
    double scale = (double)sums->wait_ns.value / sums->blamed_ns;
    uint32_t account = (uint32_t)tally->key.holder_account;
    struct row_key key = {.lock = class_of(transcript->naming, &link->lock),
                          .stack = name_stack(transcript->naming, link->holder, false),
                          .acquired_at = name_site(transcript->naming, tally->key.taken_at),
                          .thread = account ? thread_of(transcript, account) : 0,
                          .mode = link->lock.kind == LOCK_RWLOCK ? MODE_WRITE : MODE_EXCLUSIVE,
                          .traits = link->holder->marker ? 0 : TRAIT_OBSERVED};
    /* A signal handler only interrupts the code that holds the lock. */
    if (key.acquired_at && signal_handler_in(transcript->profile, key.stack))
        key.stack = key.acquired_at;
    struct estimate blame_ns = {llround(scale * tally->weight_ns),
                                scale * scale * tally->products * (1 - share) +
                                    share * share * sums->wait_ns.variance};
    profile_add_figure(transcript->profile, profile_row_for(transcript->profile, &key),
                       METRIC_BLAME_NS, blame_ns);
    profile_lock_at(transcript->profile, key.lock)->measured_blame_ns += llround(tally->weight_ns);
}

static void add_holders(struct transcript *transcript)
{
    const struct tally chains = transcript->ledger->chains;
    struct profile *profile = transcript->profile;
    for (guint i = 0; i < chains.entries->len; i++) {
        const struct chain_tally *tally = tally_at(chains, struct chain_tally, i);
        add_cause(transcript, tally);
        if (!is_counted_by_shim(transcript->naming, &tally->key.chain.links[0].lock))
            sums_of(transcript, &tally->key.chain.links[0].lock)->blamed_ns += tally->weight_ns;
    }
    for (guint i = 0; i < chains.entries->len; i++)
        add_blame(transcript, tally_at(chains, struct chain_tally, i));
    for (guint i = 0; i < transcript->classes->len; i++) {
        const struct class_sums *sums = &g_array_index(transcript->classes, struct class_sums, i);
        if (sums->blamed_ns > 0 || sums->wait_ns.value <= 0)
            continue;
        struct row_key key = {i, .stack = unknown_holder_stack(profile, HOLDER_NOT_KEPT)};
        profile_add_figure(profile, profile_row_for(profile, &key), METRIC_BLAME_NS, sums->wait_ns);
    }
}

/* Reads add up, so each counts only the locks that no earlier one has. */
static bool is_new_instance(struct naming *naming, const struct instance *instance)
{
    return g_hash_table_size(naming->instances) < MOST_INSTANCES &&
           g_hash_table_add(naming->instances, (void *)(instance->address ^ instance->pid << 42));
}

static void add_instances(struct transcript *transcript)
{
    const struct tally instances = transcript->ledger->instances;
    for (guint i = 0; i < instances.entries->len; i++) {
        const struct instance *instance = tally_at(instances, struct instance, i);
        if (is_counted_by_shim(transcript->naming, &instance->locks[0]))
            continue;
        uint32_t class = class_of(transcript->naming, &instance->locks[0]);
        struct profile_lock *lock = profile_lock_at(transcript->profile, class);
        lock->instances += is_new_instance(transcript->naming, instance);
        if (instance->weight_ns > (double)lock->hottest_wait_ns) {
            lock->hottest_wait_ns = llround(instance->weight_ns);
            lock->hottest_instance = instance->address;
        }
    }
}

static void add_timelines(struct transcript *transcript)
{
    const struct ledger *ledger = transcript->ledger;
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < ledger->bins.entries->len; i++) {
            const struct bin_tally *bin = tally_at(ledger->bins, struct bin_tally, i);
            if (is_counted_by_shim(transcript->naming, &bin->key.lock) || bin->weight_ns <= 0)
                continue;
            struct class_sums *sums = sums_of(transcript, &bin->key.lock);
            sums->binned_ns += pass == 0 ? bin->weight_ns : 0;
            struct span span = {ledger->start_unix_ns + bin->key.span.start_ns,
                                bin->key.span.duration_ns};
            struct profile_lock_tick tick = {
                span, class_of(transcript->naming, &bin->key.lock),
                .wait_ns = llround(bin->weight_ns / sums->binned_ns * (double)sums->wait_ns.value)};
            if (pass == 1)
                g_array_append_val(transcript->profile->lock_ticks, tick);
        }
    }
}

static void add_processes(const struct ledger *ledger, struct profile *profile)
{
    for (guint i = 0; i < ledger->accounts->len; i++) {
        const struct seen_process *seen = &account_at(ledger, i)->process;
        if (i == 0 || seen->pid != account_at(ledger, i - 1)->process.pid)
            profile_add_process(profile,
                                (struct profile_process){
                                    seen->pid, seen->name, seen->identity, ledger->start_unix_ns,
                                    ledger->start_unix_ns + ledger->end_ns - ledger->start_ns});
    }
}

void transcribe_sums(struct naming *naming, const struct ledger *ledger)
{
    g_autofree struct calibration *calibrations = calibrate(ledger);
    g_autoptr(GArray) classes = g_array_new(FALSE, TRUE, sizeof(struct class_sums));
    struct transcript transcript = {naming, ledger, naming->profile, calibrations, classes};
    find_spreads(&transcript);
    add_times(&transcript);
    add_holders(&transcript);
    add_instances(&transcript);
    add_timelines(&transcript);
    add_processes(ledger, naming->profile);
}
