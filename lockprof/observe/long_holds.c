/* Follows holds that may turn out to be stalls, to learn what their holders did. */
#include "lockprof/base/clock.h"
#include "lockprof/observe/sampling.h"
#include "lockprof/profile/order.h"

/* A wait must be seen twice, this far apart. */
#define LEAST_SEEN_NS (10 * MILLISECOND_NS)

enum {
    MOST_HOLDS = 4096,
    MOST_OPEN = 32
};

#define hold_at(ledger, i) (&g_array_index((ledger)->long_holds, struct long_hold, i))

static struct long_hold *find_open(const struct ledger *ledger, const struct subject *subject,
                                   const struct task *waiter)
{
    guint count = ledger->long_holds->len;
    for (guint i = count; i-- > count - MIN(count, MOST_OPEN);) {
        struct long_hold *hold = hold_at(ledger, i);
        if (hold->address == waiter->look.lock_address && hold->pid == subject->pid)
            return hold->holder.tid == waiter->waits_for.tid &&
                           hold->last_ns >= waiter->look.since_ns
                       ? hold
                       : NULL;
    }
    return NULL;
}

static int shortest_first(const void *left, const void *right)
{
    const struct long_hold *a = left, *b = right;
    return ORDER_OF(a->last_ns - a->first_ns, b->last_ns - b->first_ns);
}

static void make_room(GArray *holds)
{
    if (holds->len < MOST_HOLDS)
        return;
    qsort(holds->data, MOST_HOLDS / 2, sizeof(struct long_hold), shortest_first);
    g_array_remove_range(holds, 0, MOST_HOLDS / 4);
}

/* The activity of most looks wins such a vote. */
static void vote(struct long_hold *hold, const struct holder *seen)
{
    bool agrees = hold->holder.state == seen->state && hold->holder.call == seen->call;
    if (hold->lead == 0 || (agrees && hold->holder.stack->marker))
        hold->holder = *seen;
    hold->lead += agrees || hold->lead == 0 ? 1 : -1;
}

void note_long_hold(struct ledger *ledger, const struct subject *subject, struct task *waiter,
                    int64_t now_ns)
{
    const struct look *look = &waiter->look;
    if (now_ns - look->since_ns < LEAST_SEEN_NS ||
        (lock_kind_may_be_idle(look->lock.kind) && !waiter->waits_for.tid))
        return;
    struct long_hold *hold = find_open(ledger, subject, waiter);
    if (!hold) {
        make_room(ledger->long_holds);
        /* The same wait may have begun under another holder. */
        int64_t first_ns = waiter->counted_in_hold_ns >= look->since_ns ? now_ns : look->since_ns;
        struct long_hold first = {look->lock, look->lock_address, subject->pid, waiter->own_tid,
                                  .first_ns = first_ns};
        memcpy(first.victim_name, waiter->name, sizeof first.victim_name);
        g_array_append_val(ledger->long_holds, first);
        hold = hold_at(ledger, ledger->long_holds->len - 1);
    }
    hold->waiters += waiter->counted_in_hold_ns < MAX(hold->first_ns, look->since_ns);
    waiter->counted_in_hold_ns = hold->last_ns = now_ns;
    if (waiter->waits_for.stack)
        vote(hold, &waiter->waits_for);
}

void carry_long_holds(struct ledger *ledger, struct ledger *next, const struct subject *subject)
{
    for (guint i = ledger->long_holds->len; i-- > 0;) {
        const struct long_hold *hold = hold_at(ledger, i);
        const struct task *victim =
            hold->pid == subject->pid ? subject_task(subject, hold->victim_tid) : NULL;
        if (victim && victim->look.lock.stack && victim->look.since_ns <= hold->first_ns &&
            victim->waits_for.tid == hold->holder.tid) {
            g_array_append_vals(next->long_holds, hold, 1);
            hold_at(ledger, i)->goes_on = true;
        }
    }
}
