#include "lockprof/diff/sites.h"

#include "lockprof/diff/place.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/wording.h"

/* Fills in the callers, and returns a hash of their names and the site's. */
static uint64_t name_site(struct diff_site *site, unsigned callers)
{
    const struct profile *profile = site->stack.profile;
    const uint32_t *frames = profile_stack_at(profile, site->stack.stack)->frames;
    uint32_t depth = stack_shown_depth(profile, site->stack.stack);
    if (depth-- == 0)
        return 0;
    uint64_t hash = place_of_name(profile_frame_at(profile, frames[depth])->function).exact;
    for (unsigned found = 0; found < callers && depth-- > 0;) {
        const char *function = profile_frame_at(profile, frames[depth])->function;
        if (is_scaffolding(profile_frame_at(profile, frames[depth])))
            continue;
        site->callers[found++] = function;
        hash = place_mix(hash, g_str_hash(function));
    }
    return hash;
}

static int compare_sites(const void *left, const void *right, void *lock)
{
    const struct diff_site *a = left, *b = right;
    return diff_order_explaining(lock, &a->stack, &b->stack);
}

GArray *diff_sites(const struct diff_lock *lock, enum diff_role role, unsigned callers)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct diff_site));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < lock->stacks[role]->len; i++) {
        struct diff_site site = {
            .stack = diff_stack_as_judged(lock, diff_stack_at(lock->stacks[role], i)), .stacks = 1};
        void *hash = GSIZE_TO_POINTER(name_site(&site, MIN(callers, MOST_CALLERS)));
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, hash));
        if (number == 0) {
            g_array_append_val(sites, site);
            g_hash_table_insert(numbers, hash, GUINT_TO_POINTER(sites->len));
            continue;
        }
        struct diff_site *known = diff_site_at(sites, number - 1);
        known->stacks++;
        for (int side = 0; side < SIDE_COUNT; side++)
            known->stack.rate[side] += site.stack.rate[side];
    }
    g_array_sort_with_data(sites, compare_sites, (void *)lock);
    return sites;
}
