#include "lockprof/report/callers.h"

#include "lockprof/analysis/culprit.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/names.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/wording.h"

enum {
    CALLER_COLUMNS = 44
};

#define GAP " < ..."

/* A stack that still follows the path, and how many of its frames lie above the path's end. */
struct follower {
    const uint32_t *frames;
    uint32_t callers;
    double weight;
};

/* Unnamed callers are passed over, unless the stack has no name at all. */
struct walk {
    const struct profile *profile;
    GArray *followers;
    bool skips_unnamed;
};

static const struct profile_frame *next_caller(const struct walk *walk, struct follower *follower)
{
    for (; follower->callers; follower->callers--) {
        const struct profile_frame *frame =
            profile_frame_at(walk->profile, follower->frames[follower->callers - 1]);
        if (!walk->skips_unnamed || !frame_is_unnamed(frame))
            return frame;
    }
    return NULL;
}

static const struct profile_frame *heaviest_caller(const struct walk *walk)
{
    g_autoptr(GHashTable) weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct profile_frame *heaviest = NULL;
    double most = -1;
    for (guint i = 0; i < walk->followers->len; i++) {
        struct follower *follower = &g_array_index(walk->followers, struct follower, i);
        const struct profile_frame *caller = next_caller(walk, follower);
        void *name = caller ? (void *)caller->function : NULL;
        double *weight = g_hash_table_lookup(weights, name);
        if (!weight)
            g_hash_table_insert(weights, name, weight = g_new0(double, 1));
        if ((*weight += follower->weight) > most) {
            most = *weight;
            heaviest = caller;
        }
    }
    return heaviest;
}

/* Drops the stacks that go elsewhere, and returns the weight of the rest. */
static double follow(const struct walk *walk, const char *function)
{
    double weight = 0;
    guint kept = 0;
    for (guint i = 0; i < walk->followers->len; i++) {
        struct follower follower = g_array_index(walk->followers, struct follower, i);
        const struct profile_frame *caller = next_caller(walk, &follower);
        if (!caller || caller->function != function)
            continue;
        follower.callers--;
        weight += follower.weight;
        g_array_index(walk->followers, struct follower, kept++) = follower;
    }
    g_array_set_size(walk->followers, kept);
    return weight;
}

/* The outermost namespace is left out where the site has just shown it. */
static char *step_text(const char *function, const char *site, double share, double share_shown)
{
    g_autofree char *whole = name_shorten(function);
    size_t space = strcspn(whole, ":") + strlen("::");
    bool is_repeated =
        strlen(whole) > space && strstr(whole + space, "::") && strncmp(whole, site, space) == 0;
    g_autofree char *name = name_squeeze(is_repeated ? whole + space : whole, CALLER_COLUMNS);
    return share < NOTABLE_FALL * share_shown
               ? g_strdup_printf(" < %s (%s)", name, human_share(share, 1).text)
               : g_strdup_printf(" < %s", name);
}

void append_callers(GString *line, int width, const struct profile *profile, const GArray *stacks,
                    enum metric metric, const char *site)
{
    g_autoptr(GArray) followers = g_array_new(FALSE, FALSE, sizeof(struct follower));
    struct walk walk = {profile, followers, false};
    for (guint i = 0; i < stacks->len; i++) {
        const struct group *group = group_at(stacks, i);
        struct follower follower = {profile_stack_at(profile, group->key.stack)->frames,
                                    stack_shown_depth(profile, group->key.stack),
                                    (double)group->metrics[metric].value};
        g_array_append_val(followers, follower);
    }
    double whole = follow(&walk, site), shown = 1;
    walk.skips_unnamed = !strstr(site, "+0x");

    /* Room is kept for the program's own frame until the path has reached it. */
    struct program_caller own = heaviest_program_caller(profile, stacks, metric, site);
    g_autofree char *own_step =
        own.frame ? step_text(own.frame->function, site, own.share, 1) : NULL;
    int kept = own_step ? name_width(own_step) + (int)strlen(GAP) : 0;
    for (const struct profile_frame *caller; (caller = heaviest_caller(&walk));) {
        double share = follow(&walk, caller->function) / MAX(whole, 1);
        if (is_scaffolding(caller))
            continue;
        g_autofree char *step = step_text(caller->function, site, share, shown);
        bool is_own = own.frame && caller->function == own.frame->function;
        if (name_width(line->str) + name_width(step) + (is_own ? 0 : kept) > width)
            break;
        g_string_append(line, step);
        shown = share < NOTABLE_FALL * shown ? share : shown;
        kept = is_own ? 0 : kept;
    }
    if (kept && name_width(line->str) + kept <= width)
        g_string_append_printf(line, GAP "%s", own_step);
}

void append_stack_callers(GString *line, int width, const struct profile *profile, uint32_t stack)
{
    const uint32_t *frames = profile_stack_at(profile, stack)->frames;
    for (uint32_t depth = stack_shown_depth(profile, stack); depth > 1; depth--) {
        const struct profile_frame *frame = profile_frame_at(profile, frames[depth - 2]);
        if (is_scaffolding(frame))
            continue;
        g_autofree char *caller = frame_text(frame, CALLER_COLUMNS);
        if (name_width(line->str) + (int)strlen(" < ") + name_width(caller) > width)
            return;
        g_string_append_printf(line, " < %s", caller);
    }
}
