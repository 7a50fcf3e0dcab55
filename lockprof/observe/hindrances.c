#include "lockprof/observe/hindrances.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/observe/cpus.h"

#define READ_EVERY_NS (40 * MILLISECOND_NS)

/* The least that a fault costs. */
#define MINOR_FAULT_NS 500
#define MAJOR_FAULT_NS 5000

enum {
    STAT_MINOR_FAULTS = 8,
    STAT_MAJOR_FAULTS = 10,
    STAT_USER_TICKS = 12,
    STAT_KERNEL_TICKS = 13,
};

static int64_t field_of(const char *stat, int place)
{
    return strtoll(proc_stat_field(stat, place) ?: "", NULL, 10);
}

static void fade(int64_t *recent, int64_t now, int64_t before)
{
    *recent += MAX(now - before, 0) * 16 - *recent / 16;
}

static void update(struct hindrance *hindrance, const struct task_files *task,
                   struct cpu_times times)
{
    char stat[512], membership[2048];
    task_read_text(task, "stat", stat, sizeof stat);
    task_read_text(task, "cgroup", membership, sizeof membership);
    struct hindrance_counts now = {
        field_of(stat, STAT_MINOR_FAULTS), field_of(stat, STAT_MAJOR_FAULTS),
        field_of(stat, STAT_USER_TICKS),   field_of(stat, STAT_KERNEL_TICKS),
        cgroup_throttled_ns(membership),   times};
    struct hindrance_counts *recent = &hindrance->recent, *last = &hindrance->last;
    if (hindrance->read_at_ns) {
        fade(&recent->minor_faults, now.minor_faults, last->minor_faults);
        fade(&recent->major_faults, now.major_faults, last->major_faults);
        fade(&recent->user_ticks, now.user_ticks, last->user_ticks);
        fade(&recent->kernel_ticks, now.kernel_ticks, last->kernel_ticks);
        fade(&recent->throttled_ns, now.throttled_ns, last->throttled_ns);
        fade(&recent->times.running_ns, times.running_ns, last->times.running_ns);
        fade(&recent->times.queued_ns, times.queued_ns, last->times.queued_ns);
    }
    *last = now;
    hindrance->read_at_ns = monotonic_ns();
}

enum thread_state state_behind(struct hindrance *hindrance, const struct task_files *task,
                               struct cpu_times times, enum thread_state state)
{
    if (state != STATE_RUNNING && state != STATE_RUNNABLE)
        return state;
    if (monotonic_ns() - hindrance->read_at_ns >= READ_EVERY_NS)
        update(hindrance, task, times);
    const struct hindrance_counts *recent = &hindrance->recent;
    if (state == STATE_RUNNABLE)
        return 2 * recent->throttled_ns > recent->times.queued_ns ? STATE_THROTTLED : state;
    int64_t faults_ns =
        recent->minor_faults * MINOR_FAULT_NS + recent->major_faults * MAJOR_FAULT_NS;
    return 8 * faults_ns > recent->times.running_ns && recent->kernel_ticks >= recent->user_ticks
               ? STATE_FAULTING
               : state;
}
