#include "shim/runtime/tuning.h"

#include "shim/runtime/clock.h"

#include <string.h>

/* Switched off, countdowns still run slowly, so that threads notice being switched on. */
#define IDLE_MULTIPLIER 0.01

static struct lockprof_sampler_options options_in_force(const struct tunables *tunables)
{
    struct lockprof_sampler_options options = tunables->sampler;
    options.size = sizeof options;
    if (!tunables->enabled) {
        options.policy = LOCKPROF_POLICY_HYBRID;
        options.max_multiplier = IDLE_MULTIPLIER;
        options.min_multiplier = IDLE_MULTIPLIER / 100;
    }
    bool is_steered =
        options.policy == LOCKPROF_POLICY_HYBRID || options.policy == LOCKPROF_POLICY_OVERHEAD;
    if (is_steered && !clock_is_fit()) {
        options.policy = LOCKPROF_POLICY_FIXED;
        process_flag(SEGMENT_UNFIT_CLOCK);
    }
    return options;
}

void tuning_apply(void)
{
    const struct tunables *tunables = &shim.settings.tunables;
    struct segment_header *header = &shim.segment->header;
    struct lockprof_sampler_options options = options_in_force(tunables);

    /* Threads read the sampler meanwhile, so it is never zeroed where they can see it. */
    struct lockprof_sampler sampler = {0};
    if (options.max_multiplier == shim.sampler.options.max_multiplier)
        sampler = shim.sampler;
    lockprof_sampler_configure(&sampler, &options);
    sampler.has_overspent |= !tunables->enabled;
    for (size_t i = 0; i < sizeof sampler / sizeof(uint64_t); i++) {
        uint64_t word;
        memcpy(&word, (uint64_t *)&sampler + i, sizeof word);
        store_relaxed(((uint64_t __attribute__((may_alias)) *)&shim.sampler)[i], word);
    }
    double long_wait_ns = clock_is_cheap() ? lockprof_sampler_long_wait_ns(&sampler) : 0;
    store_relaxed(shim.long_wait_ns, long_wait_ns > 0 ? (uint64_t)long_wait_ns + 1 : 0);

    if (!tunables->enabled || long_wait_ns <= 0)
        process_flag(SEGMENT_MISSED_STALLS);

    header->policy = tunables->enabled ? options.policy : tunables->sampler.policy;
    header->multiplier = sampler.multiplier;
    store_relaxed(process->is_switched_off, !tunables->enabled);
    if (!tunables->enabled)
        process_flag(SEGMENT_WAS_DISABLED);
    if (!tunables->exact_counters)
        __atomic_fetch_and(&header->flags, ~(uint32_t)SEGMENT_EXACT_THROUGHOUT, __ATOMIC_RELAXED);
    add_relaxed(process->tuning, 1);
}

void tuning_open(void)
{
    shim.segment->header.control.tunables = shim.settings.tunables;
    shim.stall_ns = shim.segment->header.stall_threshold_ns =
        (uint64_t)shim.settings.stall_threshold_ns;
    shim.sampler = (struct lockprof_sampler){0};
    if (shim.settings.tunables.exact_counters)
        process_flag(SEGMENT_EXACT_THROUGHOUT);
    if (!shim.speaks_lock_protocol)
        process_flag(SEGMENT_TRYLOCK_FIRST);
    tuning_apply();
}

void tuning_adopt(void)
{
    struct segment_control *control = &shim.segment->header.control;
    if (!try_claim(&process->steering_claim))
        return;
    /* Pairs with the command's increments before and after it writes. */
    uint32_t sequence = load_published(control->sequence);
    struct tunables offered = control->tunables;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (sequence % 2 == 0 && sequence == load_relaxed(control->sequence) &&
        tunables_valid(&offered)) {
        shim.settings.tunables = offered;
        tuning_apply();
        publish(control->adopted, sequence);
    }
    store_relaxed(process->control_sequence, sequence);
    end_claim(&process->steering_claim);
}
