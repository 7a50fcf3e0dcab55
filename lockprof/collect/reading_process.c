#include "lockprof/base/path.h"
#include "lockprof/collect/reading.h"
#include "lockprof/profile/processes.h"
#include "lockprof/python/stacks.h"

/* A script may start thousands of programs, each with other arguments. */
#define COMMANDS_MAX 32

static const struct {
    enum segment_flag flag;
    const char *note;
} flag_notes[] = {
    {SEGMENT_TRYLOCK_FIRST, "The tuned fast path was off, so each lock call cost a little more."},
    {SEGMENT_UNFIT_CLOCK,
     "The clock was too coarse to steer by: the sampler fell back to fixed, and short times are "
     "rough."},
    {SEGMENT_NO_LOCK_STATE, "Some locks had no room for sampler state, and fell back to the fixed "
                            "rate; their estimates are unbiased but less precise."},
    {SEGMENT_NO_SPACE, "The runtime directory was full, or the rest of its room was left to the "
                       "program, so some samples lost their detail and count under [other]."},
    {SEGMENT_CONFINED, "The process installed a seccomp filter; children that it forked after "
                       "that were not profiled."},
    {SEGMENT_HELD_BACK,
     "The process gave up new privileges, as it would before a sandbox, so the shim asked the "
     "kernel nothing more: thread names, and holders in other processes, may be missing."},
    {SEGMENT_NO_MODULE_ROOM, "The process loaded more libraries than its segment has room for, so "
                             "code in the last of them is [unknown]."},
    {SEGMENT_CHANGED_ROOT, "The process changed its root, away from the runtime directory; "
                           "children that it forked after that were not profiled."},
    {SEGMENT_UNREAD_PYTHON, PYTHON_UNREAD_NOTE},
    {SEGMENT_STOPPED, "The process forbade reading the clock; nothing after that was profiled."},
    {SEGMENT_UNTIMED_HOLDS, "Some holds were not timed: their lock was released by another "
                            "thread, or too many were held at once."},
    {SEGMENT_WAS_DISABLED, "Profiling was switched off for some or all of the process's life."},
};

static void add_notes(struct reading *reading, int64_t overflowed_samples)
{
    uint32_t flags = reading->copy->header.flags;
    if (flags & SEGMENT_CONFINED)
        flags &= ~(uint32_t)SEGMENT_HELD_BACK;
    for (size_t i = 0; i < G_N_ELEMENTS(flag_notes); i++)
        if (flags & flag_notes[i].flag)
            profile_add_note(reading->profile, "%s", flag_notes[i].note);
    if (reading->inherited.without_stack > 0)
        profile_add_note(
            reading->profile,
            "Tables filled, so the lightest and stalest samples gave up their stack or "
            "lock, and count under [other]. Totals are whole.");
    else if (reading->inherited.with_stack > 0)
        profile_add_note(
            reading->profile,
            "Tables filled, so the lightest and stalest samples gave up their thread's "
            "id or their labels. Totals are whole.");
    if (overflowed_samples > 0)
        profile_add_note(reading->profile,
                         "A table was full: some samples lost their lock, stack, thread or labels "
                         "and count under [other]. Totals are whole.");
}

static void add_identity(struct profile *profile, const struct segment_header *header)
{
    if (profile->commands->len < COMMANDS_MAX)
        profile_add_command(profile, header->command);
    profile->used_locks |= (header->flags & SEGMENT_USED_LOCKS) != 0;
    profile->coverage =
        coverage_of_both(profile->coverage,
                         header->flags & SEGMENT_SEES_SLEEPS ? COVERAGE_SHIM : COVERAGE_LOCK_CALLS);

    profile_add_sampler(profile, lockprof_policy_name(header->policy) ?: "");
    double target_pct = header->control.tunables.sampler.target_pct;
    if (target_pct > 0 && target_pct <= 100)
        profile->target_overhead_pct = target_pct;
}

void reading_add_process(struct reading *reading)
{
    const struct segment_header *header = &reading->copy->header;
    struct process_totals *seen = &reading->bookmark->totals;
    struct profile_cost unwanted = {0};
    struct profile_cost *cost = reading->profile ? &reading->profile->cost : &unwanted;
    add_to(&cost->cpu_ns, bookmark_advance_real(&seen->cpu_ns, header->cost.cpu_ns));
    add_to(&cost->budget_ns, bookmark_advance_real(&seen->budget_ns, header->cost.budget_ns));
    add_to(&cost->overhead_ns, bookmark_advance_real(&seen->overhead_ns, header->cost.overhead_ns));
    int64_t fast_path_ns = bookmark_advance_real(&seen->fast_path_ns, header->cost.fast_path_ns);
    add_to(&cost->overhead_ns, fast_path_ns);
    add_to(&cost->fast_path_ns, fast_path_ns);
    for (uint32_t i = 0; i < header->counts[TABLE_LOCKS]; i++)
        add_to(&cost->samples, reading->deltas[i].samples);
    int64_t overflowed =
        bookmark_advance(&seen->overflowed_samples, (int64_t)header->overflowed_samples);
    add_to(&cost->overflowed_samples, MAX(overflowed, reading->inherited.without_stack));
    seen->elapsed_ns = reading->until_ns;
    if (!reading->profile)
        return;

    add_identity(reading->profile, header);
    g_autofree char *program = program_name_of(header->command);
    struct span span = reading_span(reading, reading->before.elapsed_ns, reading->until_ns);
    struct profile_process process = reading->translator.names->process;
    profile_add_process(reading->profile,
                        (struct profile_process){process.pid, program, process.identity,
                                                 span.start_ns, span.start_ns + span.duration_ns});
    add_notes(reading, overflowed);
    profile_add_span(reading->profile, span);
}
