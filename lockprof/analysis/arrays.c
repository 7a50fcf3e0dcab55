#include "lockprof/analysis/arrays.h"

#include "lockprof/analysis/thresholds.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/summary.h"

/* "table.rows[].mutex" for "table.rows[3].mutex"; "rows[]" for "rows+0x28"; else NULL. */
static char *array_name(const char *name)
{
    static GRegex *member;
    if (g_once_init_enter(&member))
        g_once_init_leave(&member, g_regex_new("\\[\\d+\\]|\\+0x[0-9a-f]+$", 0, 0, NULL));
    char *array = g_regex_replace_literal(member, name, -1, 0, "[]", 0, NULL);
    if (array && strcmp(array, name) == 0)
        g_clear_pointer(&array, g_free);
    return array;
}

/* Offsets in one symbol, or in a stripped module, are an array only if the same code waits. */
static char *array_key(const struct profile *profile, const struct group *class)
{
    const struct profile_lock *lock = profile_lock_at(profile, class->key.lock);
    g_autofree char *name = lock_kind_may_be_idle(lock->kind) ? NULL : array_name(lock->name);
    const struct profile_frame *waiter = stack_site(profile, class->key.stack);
    if (!name || !waiter || class->metrics[METRIC_WAIT_NS].value <= 0)
        return NULL;
    return g_strdup_printf("%d %s %s", lock->kind, name,
                           strchr(lock->name, '[') ? "" : waiter->function);
}

/* `members` are struct group *, most waited for first. */
static bool is_one_finding(const struct summary *summary, const GPtrArray *members)
{
    g_autoptr(GHashTable) blames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double wait_ns = 0, most_blame_ns = 0;
    for (guint i = 0; members->len >= MANY_INSTANCES && i < members->len; i++) {
        const struct group *member = members->pdata[i];
        wait_ns += (double)member->metrics[METRIC_WAIT_NS].value;
        g_autoptr(GArray) holders =
            summary_rank(summary, member->key.lock, BY_SITE, METRIC_BLAME_NS);
        for (guint j = 0; j < holders->len; j++) {
            const struct profile_frame *site =
                stack_shown_site(summary->profile, group_at(holders, j)->key.stack);
            if (!site || frame_is_marker(site))
                continue;
            double *sum_ns = g_hash_table_lookup(blames, site->function);
            if (!sum_ns)
                g_hash_table_insert(blames, (void *)site->function, sum_ns = g_new0(double, 1));
            *sum_ns += (double)group_at(holders, j)->metrics[METRIC_BLAME_NS].value;
            most_blame_ns = MAX(most_blame_ns, *sum_ns);
        }
    }
    const struct group *hottest = members->pdata[0];
    return most_blame_ns > MOST * wait_ns &&
           (double)hottest->metrics[METRIC_WAIT_NS].value < MOST * wait_ns;
}

static bool has_members(const struct profile *profile)
{
    unsigned members = 0;
    for (guint i = 0; i < profile->locks->len; i++)
        members += strpbrk(profile_lock_at(profile, i)->name, "[+") != NULL;
    return members >= MANY_INSTANCES;
}

void arrays_join(struct profile *profile)
{
    if (!has_members(profile))
        return;
    struct summary *summary = summary_new(profile);
    g_autoptr(GHashTable) arrays =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < summary->locks->len; i++) {
        g_autofree char *key = array_key(profile, group_at(summary->locks, i));
        GPtrArray *members = key ? g_hash_table_lookup(arrays, key) : NULL;
        if (key && !members)
            g_hash_table_insert(arrays, g_steal_pointer(&key), members = g_ptr_array_new());
        if (members)
            g_ptr_array_add(members, group_at(summary->locks, i));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, arrays);
    for (GPtrArray *members; g_hash_table_iter_next(&each, NULL, (void **)&members);) {
        for (guint i = is_one_finding(summary, members) ? 0 : members->len; i < members->len; i++) {
            struct profile_lock *lock =
                profile_lock_at(profile, ((struct group *)members->pdata[i])->key.lock);
            g_autofree char *name = array_name(lock->name);
            lock->joined_name = profile_intern_string(profile, name);
        }
    }
    summary_free(summary);
    profile_join_classes(profile);
}
