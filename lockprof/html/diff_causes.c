#include "lockprof/html/diff_causes.h"

#include "lockprof/analysis/causes.h"
#include "lockprof/html/observed_data.h"
#include "lockprof/html/packed.h"
#include "lockprof/html/page.h"

#include <math.h>

/* The lock as one side's first run knows it; NULL if that had no wait on it. */
static const struct group *find_lock(struct findings *const *sides, int side,
                                     const struct diff_lock *lock)
{
    const struct summary *summary = sides[side]->summary;
    const char *name = side == BEFORE && lock->name_before ? lock->name_before : lock->name;
    for (unsigned i = 0; lock->wait.rate[side] > 0 && i < summary->locks->len; i++) {
        const struct group *group = group_at(summary->locks, i);
        const struct profile_lock *own = profile_lock_at(summary->profile, group->key.lock);
        if (own->kind == lock->kind && strcmp(own->name, name) == 0)
            return group->metrics[METRIC_WAIT_NS].value > 0 ? group : NULL;
    }
    return NULL;
}

void diff_causes_write_stories(struct json *json, struct findings *const *sides,
                               const struct diff_lock *lock)
{
    json_begin_array(json, "stories");
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct group *group = lock->is_slight ? NULL : find_lock(sides, side, lock);
        if (!group) {
            json_null(json, NULL);
            continue;
        }
        json_begin_object(json, NULL);
        page_write_estimate(json, "wait_ns", group->metrics[METRIC_WAIT_NS]);
        g_auto(story_t) story = story_of(sides[side], group);
        story_write(json, sides[side], &story);
        json_end_object(json);
    }
    json_end_array(json);
}

struct row {
    uint32_t stack;
    double rate[SIDE_COUNT];
};

/* The row for a chain, which both sides share if their functions have the same names. */
static struct row *row_for(GHashTable *rows, const struct profile *profile,
                           const struct cause_key *chain, struct stack_table *stacks)
{
    g_autoptr(GPtrArray) names = observed_chain_names(stacks, profile, chain);
    g_autoptr(GString) key = g_string_new(NULL);
    for (unsigned i = 0; i < names->len; i++)
        g_string_append_printf(key, "%s\n", (const char *)names->pdata[i]);
    struct row *row = g_hash_table_lookup(rows, key->str);
    if (!row) {
        row = g_new0(struct row, 1);
        row->stack = stack_table_add_names(stacks, names);
        g_hash_table_insert(rows, g_strdup(key->str), row);
    }
    return row;
}

static void add_side(GHashTable *rows, struct findings *const *sides, int side,
                     const struct diff_lock *lock, struct stack_table *stacks)
{
    const struct summary *summary = sides[side]->summary;
    const struct group *group = find_lock(sides, side, lock);
    if (!group)
        return;
    double scale = lock->wait.rate[side] / (double)group->metrics[METRIC_WAIT_NS].value;
    g_autoptr(GArray) causes = causes_of(summary, group->key.lock);
    for (unsigned i = 0; i < causes->len; i++) {
        const struct profile_cause *cause = cause_at(causes, i);
        row_for(rows, summary->profile, &cause->key, stacks)->rate[side] +=
            scale * (double)cause->wait_ns.value;
    }
}

static void pack_lock(GString *packed, struct findings *const *sides, const struct diff *diff,
                      unsigned number, double step, struct stack_table *stacks)
{
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int side = 0; side < SIDE_COUNT; side++)
        add_side(rows, sides, side, diff_lock_at(diff, number), stacks);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, rows);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct row *row = value;
        packed_add(packed, number);
        packed_add(packed, row->stack);
        packed_add(packed, llround(row->rate[BEFORE] / step));
        packed_add(packed, llround(row->rate[AFTER] / step));
    }
}

void diff_causes_write_rows(struct json *json, struct findings *const *sides,
                            const struct diff *diff, double step, struct stack_table *stacks)
{
    /* Beside a side without the observer, every cause would look new or gone. */
    bool observed = sides[BEFORE]->summary->profile->observation->totals.observed_ns > 0 &&
                    sides[AFTER]->summary->profile->observation->totals.observed_ns > 0;
    GString *packed = packed_new();
    for (unsigned number = 0; observed && number < diff->locks->len; number++)
        pack_lock(packed, sides, diff, number, step, stacks);
    packed_write(packed, json, "causes");
}
