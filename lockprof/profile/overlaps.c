#include "lockprof/profile/overlaps.h"

#include "lockprof/profile/merge.h"
#include "lockprof/profile/processes.h"

struct exclusion {
    const struct profile *profile;
    const GArray *pids;
};

static bool is_listed(const GArray *pids, int32_t pid)
{
    for (guint i = 0; i < pids->len; i++)
        if (g_array_index(pids, int32_t, i) == pid)
            return true;
    return false;
}

static bool is_kept(const struct row_key *key, const void *context)
{
    const struct exclusion *exclusion = context;
    return !is_listed(exclusion->pids, profile_thread_at(exclusion->profile, key->thread)->pid);
}

static struct profile *profile_without_processes(struct profile *profile, const GArray *pids)
{
    for (guint i = profile->processes->len; i-- > 0;)
        if (is_listed(pids, profile_process_at(profile, i)->pid))
            g_array_remove_index(profile->processes, i);
    struct profile *rest = profile_new();
    profile_merge_some(rest, profile, is_kept, &(struct exclusion){profile, pids});
    profile_free(profile);
    return rest;
}

struct overlap overlap_of(const struct profile *profile)
{
    return (struct overlap){g_array_copy(profile->processes),
                            g_array_new(FALSE, FALSE, sizeof(int32_t)), false};
}

void overlap_clear(struct overlap *overlap)
{
    g_clear_pointer(&overlap->processes, g_array_unref);
    g_clear_pointer(&overlap->left_pids, g_array_unref);
}

bool overlaps_settle(struct overlap *a, struct overlap *b)
{
    struct overlap *small = a->processes->len < b->processes->len ? a : b,
                   *large = small == a ? b : a;
    if (a->processes->len == b->processes->len || a->is_left_whole || b->is_left_whole)
        return false;
    guint covered = 0, left_before = large->left_pids->len;
    g_autoptr(GArray) shared = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (guint i = 0; i < small->processes->len; i++) {
        const struct profile_process *own = profile_process_at(small, i);
        for (guint j = 0; j < large->processes->len; j++) {
            const struct profile_process *other = profile_process_at(large, j);
            if (is_listed(large->left_pids, other->pid) || is_listed(small->left_pids, own->pid))
                continue;
            covered += process_is_covered(own, other);
            if (process_is_covered(own, other) || process_is_covered(other, own))
                g_array_append_val(shared, other->pid);
        }
    }
    small->is_left_whole = covered && covered >= small->processes->len;
    if (!small->is_left_whole && shared->len)
        g_array_append_vals(large->left_pids, shared->data, shared->len);
    return small->is_left_whole || large->left_pids->len > left_before;
}

struct profile *overlap_apply(const struct overlap *overlap, struct profile *profile)
{
    if (overlap->is_left_whole)
        g_clear_pointer(&profile, profile_free);
    return profile && overlap->left_pids->len
               ? profile_without_processes(profile, overlap->left_pids)
               : profile;
}
