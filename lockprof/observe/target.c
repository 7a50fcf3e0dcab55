#include "lockprof/observe/target.h"

#include "lockprof/base/proc.h"
#include "lockprof/collect/process.h"
#include "lockprof/observe/kernel_fault.h"

#include <errno.h>

/* A process that has ended, or that is not ours to read, does not show its program. */
static bool runs_a_program(int32_t pid)
{
    g_autofree char *program = proc_program_path(pid);
    return program;
}

static int look_for_segment(int32_t pid)
{
    struct process_mapping mapping = {0};
    int reason = process_find_mapping(pid, &mapping);
    g_free(mapping.path);
    return reason;
}

bool target_find(struct target *target, const struct settings *settings, const char *operand,
                 bool must_be_live, GError **error)
{
    kernel_fault_configure(settings);
    g_autoptr(GError) absence = NULL;
    struct segment_info *segment = segments_find_operand(settings->runtime_dir, operand, &absence);
    gint64 pid = 0;
    bool may_observe = settings->observe != OBSERVE_OFF;
    int lack = may_observe && g_ascii_string_to_signed(operand, 10, 1, INT32_MAX, &pid, NULL)
                   ? look_for_segment((int32_t)pid)
                   : 0;
    bool is_live_id = lack != 0 && lack != ENOENT;
    /* An earlier process with this id, or an earlier program of this one, may have left one. */
    bool is_superseded = segment && !segment->alive && is_live_id && runs_a_program((int32_t)pid);
    if (is_superseded && must_be_live)
        g_clear_pointer(&segment, segment_info_free);
    if (!segment && !is_live_id) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }
    bool is_in_sight = !segment || segment_find_host(segment);
    *target = (struct target){
        .segment = segment,
        .is_to_be_observed = may_observe && is_in_sight,
        .needs_observer = !segment || settings->observe == OBSERVE_ON,
        .options = {.target_pct = settings->tunables.sampler.target_pct,
                    .stall_threshold_ns = (int64_t)settings->stall_threshold_ns,
                    .is_beside_shim = segment,
                    .spends_idle_cpu = settings->spends_idle_cpu},
    };
    if (segment && is_superseded)
        target->note = "Another program has this id now; --seconds N observes that one.";
    else if (!segment && lack == ENODATA)
        target->note = "The process has the shim but no segment, so it was only observed: it has "
                       "used no lock since it was forked, or it could not write to its runtime "
                       "directory.";
    target->pid = segment ? segment->pid : (int32_t)pid;
    target->start_time = is_in_sight ? proc_start_time(target->pid) : -1;
    return true;
}

bool target_lives(int32_t pid, int64_t start_time)
{
    return start_time >= 0 && proc_start_time(pid) == start_time;
}

void note_lack_of_observer(struct profile *profile, const GError *cause)
{
    profile_add_note(profile,
                     "Thread time, causes and glibc's own locks are missing, because lockprof %s.",
                     cause->message);
}
