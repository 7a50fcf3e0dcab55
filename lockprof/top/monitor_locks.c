/* The locks of all the processes, hottest first. */
#include "lockprof/profile/order.h"
#include "lockprof/top/monitor.h"

double process_rate(const struct process *process, double amount)
{
    return process->covered_ns > 0 ? amount * 1e9 / (double)process->covered_ns : 0;
}

static void take_totals(struct hot_lock *all, const struct process *process, const GArray *classes)
{
    for (unsigned i = 0; i < classes->len; i++) {
        const struct group *group = group_at(classes, i);
        if (!profile_is_lock(process->recent, group->key.lock) &&
            !wait_matters(process->recent, group))
            continue;
        all[group->key.lock].process = process;
        all[group->key.lock].totals = group;
        memcpy(all[group->key.lock].metrics, group->metrics, sizeof group->metrics);
    }
}

static void list_locks(GArray *locks, const struct process *process)
{
    const struct profile *recent = process->recent;
    struct hot_lock *all = g_new0(struct hot_lock, recent->locks->len + 1);
    take_totals(all, process, process->findings->summary->locks);
    take_totals(all, process, process->findings->summary->other_waits);
    for (unsigned i = 0; i < recent->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(recent->live_waits, i);
        struct hot_lock *lock = &all[wait->key.lock];
        if (!profile_is_lock(recent, wait->key.lock) && !lock->totals)
            continue;
        lock->process = process;
        lock->waiting++;
        add_to(&lock->metrics[METRIC_WAIT_NS].value, uncounted_wait_ns(recent, wait));
    }
    for (uint32_t i = 0; i < recent->locks->len; i++) {
        all[i].lock = i;
        if (all[i].process)
            g_array_append_val(locks, all[i]);
    }
    g_free(all);
}

const char *hot_lock_name(const struct hot_lock *lock)
{
    return profile_lock_at(lock->process->recent, lock->lock)->name;
}

bool hot_lock_is_lock(const struct hot_lock *lock)
{
    return profile_is_lock(lock->process->recent, lock->lock);
}

/* Other waits come after the locks that were waited for, and before the rest. */
static int tier_of(const struct hot_lock *lock)
{
    if (!hot_lock_is_lock(lock))
        return 1;
    return is_notable_wait(lock->process->recent, lock->metrics[METRIC_WAIT_NS].value) ? 0 : 2;
}

static int compare_heat(const void *left, const void *right)
{
    const struct hot_lock *a = left, *b = right;
    double a_ns = process_rate(a->process, (double)a->metrics[METRIC_WAIT_NS].value);
    double b_ns = process_rate(b->process, (double)b->metrics[METRIC_WAIT_NS].value);
    return ORDER_OF(tier_of(a), tier_of(b)) ?: ORDER_OF(b_ns, a_ns) ?: strcmp(hot_lock_name(a), hot_lock_name(b));
}

void monitor_rank_locks(struct monitor *monitor)
{
    for (unsigned i = 0; i < monitor->processes->len; i++)
        list_locks(monitor->locks, monitor->processes->pdata[i]);
    g_array_sort(monitor->locks, compare_heat);
}
