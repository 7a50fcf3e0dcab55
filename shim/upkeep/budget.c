#include "shim/upkeep/budget.h"

#include "shim/eviction/eviction.h"
#include "shim/recording/timeline.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"

struct budget {
    uint64_t spent_ns[ACCOUNT_COUNT]; /* these three are since the last steering */
    uint64_t acquisitions;
    uint64_t unsampled_reads;
    _Alignas(64) uint64_t steered_ns; /* the rest is under process->steering_claim */
    uint64_t cpu_ns;
    double fast_path_ns;
    uint64_t busy_periods;
};

static ROOM_FOR(room, struct budget);
#define state ((struct budget *)room.start)

/* Short runs are not worth the few microseconds that measuring the fast path takes. */
#define ACQUISITIONS_BEFORE_MEASURING 1000

/* Of the target. Where the fixed cost leaves less than this, there must still be some stacks. */
#define LEAST_SAMPLING_SHARE 0.25
#define WATCHING_SHARE 0.2

#define MOST_THRIFT 7
#define LOW_MULTIPLIER 0.001

double (*budget_measure_fast_path_ns)(void);

_Static_assert(sizeof self.spent_ns == ACCOUNT_COUNT * sizeof *self.spent_ns, "one for each");

enum account budget_account_for(float weight)
{
    return lockprof_sampler_is_least_rate(&shim.sampler, weight) ? ACCOUNT_LEAST_RATE
                                                                 : ACCOUNT_UNCONTENDED;
}

void budget_count_acquisitions(uint64_t count)
{
    add_relaxed(state->acquisitions, count);
}

static uint64_t take(uint64_t *counter)
{
    return __atomic_exchange_n(counter, 0, __ATOMIC_RELAXED);
}

/* The cost that no sampling can lower: every call's, and what was counted as unsampled. */
static double take_fixed_cost_ns(void)
{
    bool is_busy = load_relaxed(state->acquisitions) >= ACQUISITIONS_BEFORE_MEASURING;
    double unsampled_ns = (double)take(&state->unsampled_reads) * shim_clock.read_ns;
    if (!is_busy && state->busy_periods == 0)
        return unsampled_ns;
    /* At ever longer intervals, since the first measurements may have been disturbed. */
    if (is_busy && __builtin_popcountll(++state->busy_periods) == 1)
        state->fast_path_ns = budget_measure_fast_path_ns();
    return (double)take(&state->acquisitions) * state->fast_path_ns + unsampled_ns;
}

/* Reading the process's CPU time is a system call. Without it, one busy core is assumed. */
static uint64_t take_cpu_ns(uint64_t period_ns)
{
    uint64_t before_ns = state->cpu_ns;
    state->cpu_ns = clock_cpu_ns(CLOCK_PROCESS_CPUTIME_ID) ?: before_ns + period_ns;
    uint64_t cpu_ns = elapsed_ns(before_ns, state->cpu_ns);
    /* The first reading includes the programs that this process ran before its last exec. */
    return before_ns == 0 && cpu_ns > period_ns * load_relaxed(process->threads_seen) ? period_ns
                                                                                      : cpu_ns;
}

static uint64_t period_start_ns(void)
{
    uint64_t steered_ns = load_relaxed(state->steered_ns);
    return steered_ns ? steered_ns : process->started_ns;
}

/* Which waits are long decides only how they are sampled, so it may move with no bias. */
static void steer_thrift(double watching_ns, double sampling_ns, double target_ns)
{
    uint32_t thrift = load_relaxed(process->thrift);
    bool is_beyond_rates = sampling_ns > target_ns && shim.sampler.multiplier < LOW_MULTIPLIER;
    if (watching_ns > WATCHING_SHARE * target_ns || is_beyond_rates)
        thrift += thrift < MOST_THRIFT;
    else if (watching_ns < WATCHING_SHARE / 3 * target_ns && sampling_ns < target_ns / 2)
        thrift -= thrift > 0;
    store_relaxed(process->thrift, thrift);
}

static void steer(uint64_t now_ns)
{
    uint64_t period_ns = elapsed_ns(period_start_ns(), now_ns);
    store_relaxed(state->steered_ns, now_ns);
    store_relaxed(process->to_coarse_ns, clock_coarse_ns() - now_ns);
    double least_rate_ns = (double)take(&state->spent_ns[ACCOUNT_LEAST_RATE]);
    double watching_ns = (double)take(&state->spent_ns[ACCOUNT_WATCHING]);
    double fixed_ns = take_fixed_cost_ns();
    struct lockprof_usage usage = {
        .elapsed_ns = (double)period_ns,
        .cpu_ns = (double)take_cpu_ns(period_ns),
        .contended_ns = (double)take(&state->spent_ns[ACCOUNT_CONTENDED]),
        .uncontended_ns = (double)take(&state->spent_ns[ACCOUNT_UNCONTENDED]) + least_rate_ns,
        .least_rate_ns = least_rate_ns,
    };
    struct segment_header *header = &shim.segment->header;
    double floor_ns = usage.elapsed_ns * shim.sampler.options.cpu_floor_pct / 100;
    double divisor_ns = usage.cpu_ns > floor_ns ? usage.cpu_ns : floor_ns;
    double spent_ns = usage.contended_ns + usage.uncontended_ns + watching_ns;
    header->cost.cpu_ns += usage.cpu_ns;
    header->cost.budget_ns += divisor_ns;
    header->cost.overhead_ns += spent_ns;
    header->cost.fast_path_ns += fixed_ns;

    /* Sampling gets what the rest leaves of the target. */
    double target_ns = divisor_ns * shim.sampler.options.target_pct / 100;
    double share = target_ns > 0 ? 1 - (fixed_ns + watching_ns) / target_ns : 1;
    share = share > LEAST_SAMPLING_SHARE ? share : LEAST_SAMPLING_SHARE;
    usage.cpu_ns *= share;
    usage.elapsed_ns *= share;
    lockprof_sampler_steer(&shim.sampler, &usage);
    store_relaxed(process->is_overspent,
                  shim.sampler.overhead_pct * share > 2 * shim.sampler.options.target_pct);
    steer_thrift(watching_ns, usage.contended_ns, target_ns);

    header->multiplier = shim.sampler.multiplier;
    timeline_advance(elapsed_ns(process->started_ns, now_ns));
    if (clock_check())
        tuning_apply();
}

static uint64_t report_spending(uint64_t now_ns)
{
    uint64_t total_ns = 0;
    for (int account = 0; account < ACCOUNT_COUNT; account++) {
        uint32_t spent_ns = self.spent_ns[account];
        self.spent_ns[account] = 0;
        total_ns += add_relaxed(state->spent_ns[account], spent_ns) + spent_ns;
    }
    if (self.unsampled_reads)
        add_relaxed(state->unsampled_reads, self.unsampled_reads);
    self.unsampled_reads = 0;
    raise_to(&shim.segment->header.last_active_ns, elapsed_ns(process->started_ns, now_ns));
    return total_ns;
}

void budget_settle(uint64_t now_ns)
{
    self.spent_ns[ACCOUNT_CONTENDED] += eviction_step_ns(now_ns);
    double spent_ns = (double)report_spending(now_ns);
    /* If the clock has gone back, the period is over too. */
    uint64_t period_ns = now_ns + shim_clock.tick_ns < period_start_ns()
                             ? UINT32_MAX
                             : elapsed_ns(period_start_ns(), now_ns);
    if (!lockprof_sampler_steer_due(&shim.sampler, (double)period_ns, spent_ns) ||
        !try_claim(&process->steering_claim))
        return;
    steer(now_ns);
    end_claim(&process->steering_claim);
    self.spent_ns[ACCOUNT_CONTENDED] += budget_cap_ns(elapsed_ns(now_ns, clock_now_ns()));
}

void budget_close(uint64_t now_ns)
{
    report_spending(now_ns);
    if (try_claim(&process->steering_claim)) {
        steer(now_ns);
        end_claim(&process->steering_claim);
    }
}
