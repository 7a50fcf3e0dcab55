#include "lockprof/diff/stacks.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/terminal.h"
#include "lockprof/diff/figures.h"
#include "lockprof/profile/order.h"

/* What one row gives one stack; after folding, all that the stack got. */
struct entry {
    struct place place;
    struct diff_stack stack;
};

#define entry_at(entries, i) (&g_array_index(entries, struct entry, i))

/* Each lock of the diff has its own entries, as short lists sort faster than one long one. */
struct lists {
    GArray *entries[ROLE_COUNT];
};

static void add_entry(GArray *entries, struct entry entry, int side, double rate)
{
    if (rate <= 0)
        return;
    entry.stack.rate[side] = rate;
    g_array_append_val(entries, entry);
}

/* Where the rows of one of a side's locks go, and what turns their times into rates. */
struct target {
    uint32_t lock;
    double divisor;
};

static struct target *find_targets(const struct comparison *comparison, int which)
{
    const struct side *side = &comparison->sides[which];
    struct target *targets = g_new0(struct target, side->locks->len + 1);
    for (uint32_t i = 0; i < comparison->pairs->len; i++) {
        const struct side_lock *lock = pair_at(comparison->pairs, i)->locks[which];
        if (!lock)
            continue;
        struct target *target = &targets[lock - side_lock_at(side, 0)];
        target->lock = i;
        for (unsigned run = 0; run < side->run_count; run++)
            target->divisor += side_divisor(side, lock, run, comparison->per);
    }
    return targets;
}

static void add_times(const struct lists *lists, const struct side_run *run, int side,
                      const struct target *targets, const struct row_key *key, int64_t wait_ns,
                      int64_t blame_ns)
{
    uint32_t lock = run->lock_of[key->lock];
    if (lock == NO_LOCK || targets[lock].divisor <= 0)
        return;
    struct entry entry = {.place = run->stacks[key->stack],
                          .stack = {.profile = run->profile, .stack = key->stack}};
    GArray *const *entries = lists[targets[lock].lock].entries;
    add_entry(entries[ROLE_WAITER], entry, side, wait_ns / targets[lock].divisor);
    add_entry(entries[ROLE_HOLDER], entry, side,
              run->blame_scale[key->lock] * blame_ns / targets[lock].divisor);
}

static void add_side(const struct lists *lists, const struct comparison *comparison, int side)
{
    struct target *targets = find_targets(comparison, side);
    for (unsigned number = 0; number < comparison->sides[side].run_count; number++) {
        const struct side_run *run = &comparison->sides[side].runs[number];
        const struct profile *profile = run->profile;
        for (uint32_t i = 0; i < profile->rows->len; i++) {
            const struct profile_row *row = profile_row_at(profile, i);
            if (scope_includes(&comparison->scope, profile, &row->key))
                add_times(lists, run, side, targets, &row->key,
                          metric_in_any_group(row->metrics, METRIC_WAIT_NS),
                          metric_in_any_group(row->metrics, METRIC_BLAME_NS));
        }
        for (uint32_t i = 0; i < profile->live_waits->len; i++) {
            const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
            if (scope_includes(&comparison->scope, profile, &wait->key))
                add_times(lists, run, side, targets, &wait->key, uncounted_wait_ns(profile, wait),
                          0);
        }
    }
    g_free(targets);
}

/* Brings each family together: the stacks that differ only in offsets. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = ORDER_OF(a->place.loose, b->place.loose);
    order = order ?: ORDER_OF(a->place.position, b->place.position);
    return order ?: ORDER_OF(a->place.exact, b->place.exact);
}

/* Leaves `from` empty. */
static void absorb(struct diff_stack *into, struct diff_stack *from)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        into->rate[side] += from->rate[side];
        from->rate[side] = 0;
    }
}

static bool is_only_on(const struct entry *entry, int side)
{
    return entry->stack.rate[side] > 0 && entry->stack.rate[!side] == 0;
}

/* Equal names pair first; what is left of the family pairs in order of its offsets. */
static void pair_family(struct entry *family, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (family[i].place.exact == family[i - 1].place.exact)
            absorb(&family[i].stack, &family[i - 1].stack);
    for (size_t before = 0, after = 0; before < count && after < count;) {
        if (!is_only_on(&family[before], BEFORE))
            before++;
        else if (!is_only_on(&family[after], AFTER))
            after++;
        else
            absorb(&family[after].stack, &family[before].stack);
    }
}

static int compare_explaining(const void *left, const void *right, void *context)
{
    const struct diff_lock *lock = context;
    struct diff_stack a = diff_stack_as_judged(lock, left), b = diff_stack_as_judged(lock, right);
    return diff_order_explaining(lock, &a, &b);
}

static GArray *rank_stacks(GArray *entries, struct diff_lock *lock)
{
    g_array_sort(entries, compare_entries); /* Stable, so the last of equals is from after. */
    for (size_t start = 0, end = 0; start < entries->len; start = end) {
        while (end < entries->len &&
               entry_at(entries, start)->place.loose == entry_at(entries, end)->place.loose)
            end++;
        pair_family(entry_at(entries, start), end - start);
    }
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(struct diff_stack));
    for (size_t i = 0; i < entries->len; i++) {
        const struct entry *entry = entry_at(entries, i);
        if (entry->stack.rate[BEFORE] > 0 || entry->stack.rate[AFTER] > 0)
            g_array_append_val(stacks, entry->stack);
    }
    g_array_sort_with_data(stacks, compare_explaining, lock);
    return stacks;
}

void match_stacks(struct comparison *comparison)
{
    GArray *locks = comparison->results;
    struct lists *lists = g_new0(struct lists, locks->len + 1);
    for (unsigned i = 0; i < locks->len; i++)
        for (int role = 0; role < ROLE_COUNT; role++)
            lists[i].entries[role] = g_array_new(FALSE, FALSE, sizeof(struct entry));
    for (int side = 0; side < SIDE_COUNT; side++)
        add_side(lists, comparison, side);
    for (unsigned i = 0; i < locks->len; i++) {
        progress_show("matching stacks", i, locks->len);
        struct diff_lock *lock = &g_array_index(locks, struct diff_lock, i);
        for (int role = 0; role < ROLE_COUNT; role++) {
            lock->stacks[role] = rank_stacks(lists[i].entries[role], lock);
            g_array_unref(lists[i].entries[role]);
        }
    }
    g_free(lists);
}
