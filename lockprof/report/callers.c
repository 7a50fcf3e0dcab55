#include "lockprof/report/callers.h"

#include "lockprof/base/names.h"
#include "lockprof/report/wording.h"

enum {
    CALLER_COLUMNS = 44
};

/* A share is worth its room once it has fallen to this much of the last one shown. */
#define NOTABLE_FALL 0.9

/* A stack that still follows the path, and how many of its frames lie above the path's end. */
struct follower {
    const uint32_t *frames;
    uint32_t callers;
    double weight;
};

static const char *next_caller(const struct profile *profile, const struct follower *follower)
{
    return follower->callers
               ? profile_frame_at(profile, follower->frames[follower->callers - 1])->function
               : NULL;
}

static const char *heaviest_caller(const struct profile *profile, const GArray *followers)
{
    g_autoptr(GHashTable) weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const char *heaviest = NULL;
    double most = -1;
    for (guint i = 0; i < followers->len; i++) {
        const struct follower *follower = &g_array_index(followers, struct follower, i);
        const char *caller = next_caller(profile, follower);
        double *weight = g_hash_table_lookup(weights, caller);
        if (!weight)
            g_hash_table_insert(weights, (void *)caller, weight = g_new0(double, 1));
        if ((*weight += follower->weight) > most) {
            most = *weight;
            heaviest = caller;
        }
    }
    return heaviest;
}

/* Drops the stacks that go elsewhere, and returns the weight of the rest. */
static double follow(const struct profile *profile, GArray *followers, const char *caller)
{
    double weight = 0;
    guint kept = 0;
    for (guint i = 0; i < followers->len; i++) {
        struct follower follower = g_array_index(followers, struct follower, i);
        if (next_caller(profile, &follower) != caller)
            continue;
        follower.callers--;
        weight += follower.weight;
        g_array_index(followers, struct follower, kept++) = follower;
    }
    g_array_set_size(followers, kept);
    return weight;
}

void append_callers(GString *line, int width, const struct profile *profile, const GArray *stacks,
                    enum metric metric, const char *site)
{
    g_autoptr(GArray) followers = g_array_new(FALSE, FALSE, sizeof(struct follower));
    for (guint i = 0; i < stacks->len; i++) {
        const struct group *group = group_at(stacks, i);
        struct follower follower = {profile_stack_at(profile, group->key.stack)->frames,
                                    stack_site_depth(profile, group->key.stack),
                                    (double)group->metrics[metric].value};
        g_array_append_val(followers, follower);
    }
    double whole = follow(profile, followers, site), shown = whole;
    for (const char *caller; (caller = heaviest_caller(profile, followers));) {
        double weight = follow(profile, followers, caller);
        if (is_scaffolding(caller))
            continue;
        g_autofree char *name = name_fit(caller, CALLER_COLUMNS);
        bool fell = weight < NOTABLE_FALL * shown;
        g_autofree char *step =
            fell ? g_strdup_printf(" < %s (%s)", name, human_share(weight, whole).text)
                 : g_strdup_printf(" < %s", name);
        if (name_width(line->str) + name_width(step) > width)
            return;
        g_string_append(line, step);
        shown = fell ? weight : shown;
    }
}
