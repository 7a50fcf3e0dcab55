#include "shim/release.h"

#include "shim/clock.h"
#include "shim/record.h"
#include "shim/section.h"
#include "shim/tuning.h"

void release_begin(struct release *release, const void *lock, enum lock_mode mode)
{
    struct hold *entry = self.is_busy ? NULL : hold_find(lock);
    bool is_current = entry && section_is_at_hand() && self.segment_id == process->segment_id;
    release->now_ns = is_current && hold_is_timed(entry) ? clock_now_ns() : 0;
    release->blame_ns = 0;
    release->has_entry = is_current;
    if (entry)
        release->hold = hold_remove(entry);
    if (!is_current)
        release->hold = (struct hold){.lock = lock, .mode = mode};
}

void release_take_blame(struct release *release)
{
    release->instance = instance_find(release->hold.lock);
    if (!release->instance || !blame_is_due(release->instance) || !section_is_at_hand())
        return;
    if (!release->now_ns)
        release->now_ns = clock_now_ns();
    release->blame_ns = blame_charge(release->instance, release->now_ns);
    self.spent_ns[ACCOUNT_CONTENDED] += shim_clock.read_ns;
}

/* The probability with which the blame was picked, or 0 if it was not. */
static double pick_blame(const struct release *release)
{
    if (!release->blame_ns || !load_relaxed(release->instance->class) || !tuning_is_enabled())
        return 0;
    double probability = lockprof_sampler_blame_probability(
        &shim.sampler, &release->instance->sampling, (double)release->blame_ns);
    return lockprof_random_uniform(&self.random) < probability ? probability : 0;
}

/* Returns the account that the work goes to. */
static never_inline enum account record_release(const struct release *release, uint64_t now_ns)
{
    const struct hold *hold = &release->hold;
    double blame_probability = pick_blame(release);
    uint16_t stack = blame_probability > 0 ? record_stack()
                     : hold->weight > 0    ? record_lesser_stack()
                                           : 0;
    if (hold->wait.wait_ns || hold->wait.weight > 0)
        record_wait(hold, now_ns);
    if (hold->weight > 0)
        record_hold(hold, stack, elapsed_ns(hold->since_ns + shim_clock.read_ns, release->now_ns));
    if (blame_probability > 0) {
        struct hold blamed = *hold;
        blamed.class = load_relaxed(release->instance->class);
        record_blame(release->instance, &blamed, stack, release->blame_ns, blame_probability);
    }
    return hold->weight > 0 && blame_probability == 0 ? ACCOUNT_UNCONTENDED : ACCOUNT_CONTENDED;
}

void release_end(const struct release *release)
{
    struct section section;
    if ((release->has_entry || release->blame_ns) && section_enter(&section, 0))
        section_leave(&section, record_release(release, section.began_ns));
}
