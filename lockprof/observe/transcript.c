#include "lockprof/observe/transcript.h"

#include "lockprof/collect/blind_spots.h"
#include "lockprof/observe/cpu_probe.h"
#include "lockprof/observe/lock_classes.h"
#include "lockprof/observe/transcript_rows.h"
#include "lockprof/observe/transcript_waits.h"
#include "lockprof/profile/stalls.h"
#include "lockprof/python/stacks.h"

/* It sees all that sleeps, but only as time. */
#define COVERAGE_OBSERVER                                                                   \
    ((struct coverage){BITS_BELOW(LOCK_KIND_COUNT) & ~(1U << LOCK_SPINLOCK),                \
                       1U << METRIC_WAIT_NS | 1U << METRIC_BLAME_NS | 1U << METRIC_IDLE_NS, \
                       TRAIT_OBSERVED | TRAIT_RETAKE | TRAIT_TIMED_OUT | TRAIT_QUIET |      \
                           TRAIT_MUTEX_LIKE})

static const struct {
    enum incident incident;
    const char *note;
} incident_notes[] = {
    {FOUND_STOPPED, "The process was stopped for some of the time, which counts as unexplained."},
    {FOUND_EXEC, EXEC_NOTE},
    {FOUND_UNREAD_PYTHON, PYTHON_UNREAD_NOTE},
    {FOUND_RIGHT_LOST, "A process could not be observed, or no longer, as after a change of user; "
                       "root could."},
    {FOUND_FOREIGN_CODE, "Some threads run 32-bit code, whose sleeps count as unexplained."},
    {FOUND_UNREADABLE_STACK, "Some stacks or their code could not be read; they are cut short, "
                             "or their sleeps count as unexplained."},
    {FOUND_FULL_TABLE, "The observer met more stacks, locks or processes than it has room for; "
                       "the rest are left out or count as unexplained."},
};

#define RESTRAINT_NOTE(quota)                                                                     \
    "The observer could not look for locks, so their waits count as unexplained. "                \
    "This kernel may freeze a thread that is looked at under a CPU quota. " quota " The shim is " \
    "safe. If the kernel has the fix of Linux 6.12.54, use --set kernel=patched."

static const char quota_note[] = RESTRAINT_NOTE("The process has one.");
static const char hidden_quota_note[] =
    RESTRAINT_NOTE("The process may have one, in a cgroup that cannot be seen from here.");

const char *restraint_note(uint32_t gaps)
{
    return gaps & GAP_QUOTA ? quota_note : gaps & GAP_HIDDEN_QUOTA ? hidden_quota_note : NULL;
}

/* It goes first, as only the first few notes are shown. */
static void note_restraint(struct profile *profile, const struct ledger *ledger)
{
    if (!restraint_note(ledger->gaps))
        return;
    void *note = (void *)profile_intern_string(profile, restraint_note(ledger->gaps));
    profile->gaps |= ledger->gaps;
    g_ptr_array_remove(profile->notes, note);
    g_ptr_array_insert(profile->notes, 0, note);
}

static struct coverage coverage_of(const struct ledger *ledger)
{
    return restraint_note(ledger->gaps) ? (struct coverage){.traits = TRAIT_OBSERVED}
                                        : COVERAGE_OBSERVER;
}

/* Without the shim, the observer's cost is the profile's. */
static void describe_as_only_source(struct profile *profile, const struct ledger *ledger,
                                    double target_pct, struct span span)
{
    profile->sampler = profile_intern_string(profile, SAMPLER_OBSERVER);
    profile->target_overhead_pct = target_pct;
    profile_add_stall_threshold(profile, 0);
    profile->coverage = coverage_of_both(profile->coverage, coverage_of(ledger));
    profile->cost.budget_ns += span.duration_ns;
    profile->cost.overhead_ns += ledger->cost_ns;
    for (guint i = 0; i < ledger->accounts->len; i++) {
        profile->cost.samples += account_at(ledger, i)->looks;
        profile->cost.cpu_ns += (int64_t)account_at(ledger, i)->running_ns;
    }
    struct profile_tick tick = {span, span.duration_ns, ledger->cost_ns, .multiplier = 1};
    g_array_append_val(profile->ticks, tick);
    profile_add_span(profile, span);
}

void transcribe(struct naming *naming, const struct ledger *ledger, double target_pct,
                struct profile *profile)
{
    struct span span = {ledger->start_unix_ns, ledger->end_ns - ledger->start_ns};
    if (span.duration_ns <= 0)
        return;
    naming_begin(naming, profile);
    learn_classes(naming, ledger);
    transcribe_sums(naming, ledger);
    transcribe_live_waits(naming, ledger);
    transcribe_long_holds(naming, ledger);
    profile_add_observer_totals(
        profile, (struct observer_totals){span.duration_ns,
                                          (int64_t)(ledger->cpus * (double)span.duration_ns),
                                          ledger->moments, ledger->cost_ns, ledger->machine.all_ns,
                                          ledger->machine.unused_ns});
    if (naming->shim_coverage.kinds)
        profile->coverage = coverage_of_either(profile->coverage, coverage_of(ledger));
    else
        describe_as_only_source(profile, ledger, target_pct, span);
    note_restraint(profile, ledger);
    if (ledger->go_program)
        blind_spots_of_file(profile, ledger->go_program->identity.path);
    for (size_t i = 0; i < G_N_ELEMENTS(incident_notes); i++)
        if (ledger->incidents & incident_notes[i].incident)
            profile_add_note(profile, "%s", incident_notes[i].note);
    if (ledger->incidents & FOUND_NO_PROBE)
        profile_add_note(profile,
                         "The stack of a holder that is running needs perf_event_open, %s.",
                         cpu_probe_refusal());
}

void transcribe_waits_alone(struct naming *naming, const struct ledger *ledger,
                            struct profile *profile)
{
    naming_begin(naming, profile);
    learn_classes(naming, ledger);
    transcribe_live_waits(naming, ledger);
    note_restraint(profile, ledger);
}
