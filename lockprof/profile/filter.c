#include "lockprof/profile/filter.h"

#include "lockprof/base/path.h"
#include "lockprof/base/pattern.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/processes.h"
#include "lockprof/profile/wrappers.h"

/* Which entries of each table match; NULL where the filter asks nothing. */
struct selection {
    bool *locks, *threads, *stacks, *labels;
};

void filter_clear(struct filter *filter)
{
    g_strfreev(filter->locks);
    g_strfreev(filter->threads);
    g_strfreev(filter->frames);
    g_strfreev(filter->labels);
    g_strfreev(filter->processes);
    *filter = (struct filter){0};
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->locks && !filter->threads && !filter->frames && !filter->labels &&
           !filter->processes;
}

static bool matches(char **globs, const char *name)
{
    for (; *globs; globs++)
        if (glob_matches(*globs, name))
            return true;
    return false;
}

typedef bool entry_test(const struct profile *profile, uint32_t id, char **globs);

static bool lock_matches(const struct profile *profile, uint32_t id, char **globs)
{
    return matches(globs, profile_lock_at(profile, id)->name);
}

static bool thread_matches(const struct profile *profile, uint32_t id, char **globs)
{
    return matches(globs, profile_thread_at(profile, id)->name);
}

static bool frame_matches(const struct profile *profile, uint32_t id, char **globs)
{
    const struct profile_frame *frame = profile_frame_at(profile, id);
    /* Directories are left out: a project's name is in all of its paths. */
    const char *file = file_name_of(frame->file);
    if (matches(globs, frame->function))
        return true;
    for (; *globs; globs++)
        if (strchr(*globs, '.') && glob_matches(*globs, strchr(*globs, '/') ? frame->file : file))
            return true;
    return false;
}

static bool labels_match(const struct profile *profile, uint32_t id, char **globs)
{
    const struct profile_labels *labels = profile_labels_at(profile, id);
    for (uint32_t i = 0; i < labels->count; i++) {
        g_autofree char *pair = g_strjoin("=", labels->pairs[i].key, labels->pairs[i].value, NULL);
        if (matches(globs, pair))
            return true;
    }
    return false;
}

static bool *select_entries(const struct profile *profile, const GArray *table, char **patterns,
                            entry_test *test)
{
    if (!patterns)
        return NULL;
    g_auto(GStrv) globs = scratch_new(char *, g_strv_length(patterns) + 1);
    for (size_t i = 0; patterns[i]; i++)
        globs[i] = pattern_to_glob(patterns[i]);
    bool *selected = scratch_new(bool, table->len);
    for (guint i = 0; i < table->len; i++)
        selected[i] = test(profile, i, globs);
    return selected;
}

static bool *select_threads(const struct profile *profile, char **patterns)
{
    bool *selected = select_entries(profile, profile->threads, patterns, thread_matches);
    for (guint i = 0; selected && i < profile->threads->len; i++) {
        g_autofree char *tid = g_strdup_printf("%d", profile_thread_at(profile, i)->tid);
        selected[i] |= g_strv_contains((const char *const *)patterns, tid);
    }
    return selected;
}

static bool process_matches(const struct profile *profile, uint32_t id, char **globs)
{
    return matches(globs, profile_process_at(profile, id)->name);
}

/* Drops the other processes, and narrows `threads`, which it takes, to those of the rest. */
static bool *select_processes(struct profile *profile, char **patterns, bool *threads)
{
    g_autofree bool *named = select_entries(profile, profile->processes, patterns, process_matches);
    if (!named)
        return threads;
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (guint i = profile->processes->len; i-- > 0;) {
        int32_t pid = profile_process_at(profile, i)->pid;
        g_autofree char *id = g_strdup_printf("%d", pid);
        if (named[i] || g_strv_contains((const char *const *)patterns, id))
            g_hash_table_add(pids, GINT_TO_POINTER(pid));
        else
            g_array_remove_index(profile->processes, i);
    }
    bool *selected = threads ?: scratch_new(bool, profile->threads->len);
    for (guint i = 0; i < profile->threads->len; i++)
        selected[i] =
            (!threads || threads[i]) &&
            g_hash_table_contains(pids, GINT_TO_POINTER(profile_thread_at(profile, i)->pid));
    return selected;
}

static bool *select_stacks(const struct profile *profile, char **patterns)
{
    g_autofree bool *frames = select_entries(profile, profile->frames, patterns, frame_matches);
    if (!frames)
        return NULL;
    bool *selected = scratch_new(bool, profile->stacks->len);
    for (guint i = 0; i < profile->stacks->len; i++) {
        const struct profile_stack *stack = profile_stack_at(profile, i);
        for (uint32_t j = 0; j < stack->depth && !selected[i]; j++)
            selected[i] = frames[stack->frames[j]];
    }
    return selected;
}

static bool is_selected(const struct row_key *key, const void *context)
{
    const struct selection *selection = context;
    /* Thread time can be narrowed only by thread. */
    if (key->lock == NO_LOCK)
        return !selection->locks && !selection->labels && !selection->stacks &&
               (!selection->threads || selection->threads[key->thread]);
    return (!selection->locks || selection->locks[key->lock]) &&
           (!selection->threads || selection->threads[key->thread]) &&
           (!selection->labels || selection->labels[key->labels]) &&
           (!selection->stacks || selection->stacks[key->stack] ||
            selection->stacks[key->acquired_at]);
}

static void add_row_to(struct left_out *sum, const struct profile_row *row)
{
    add_to(&sum->wait_ns, metric_in_any_group(row->metrics, METRIC_WAIT_NS));
    add_to(&sum->blame_ns, metric_in_any_group(row->metrics, METRIC_BLAME_NS));
}

static void leave_out(struct profile *profile, const struct profile_row *row)
{
    struct profile_lock *lock = profile_lock_at(profile, row->key.lock);
    add_row_to(&lock->left_out, row);
    if (lock->group == GROUP_LOCK)
        add_row_to(&profile->left_out, row);
    /* The rows that are left could tell another story. */
    lock->group_is_fixed |= lock_kind_may_be_idle(lock->kind);
}

static void append_options(GString *text, const char *option, char **patterns)
{
    for (; patterns && *patterns; patterns++)
        g_string_append_printf(text, strchr(*patterns, ' ') ? "%s%s '%s'" : "%s%s %s",
                               text->len ? " " : "", option, *patterns);
}

static void name_filter(struct profile *profile, const struct filter *filter)
{
    g_autoptr(GString) text = g_string_new(profile->filter);
    append_options(text, "--lock", filter->locks);
    append_options(text, "--thread", filter->threads);
    append_options(text, "--process", filter->processes);
    append_options(text, "--frame", filter->frames);
    append_options(text, "--label", filter->labels);
    profile->filter = profile_intern_string(profile, text->str);
}

/* Adjusts what is known only of whole locks. Returns whether any lock is kept in part. */
static bool scale_to_selection(struct profile *profile, const struct selection *selection)
{
    struct share {
        double kept_ns, dropped_ns;
        bool kept, dropped;
    };
    g_autofree struct share *shares = scratch_new(struct share, profile->locks->len);
    bool any_partial = false;
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        struct share *share = &shares[row->key.lock];
        bool kept = is_selected(&row->key, selection);
        *(kept ? &share->kept_ns : &share->dropped_ns) +=
            (double)metric_in_any_group(row->metrics, METRIC_WAIT_NS);
        if (!kept)
            leave_out(profile, row);
        *(kept ? &share->kept : &share->dropped) = true;
        if (share->kept && share->dropped) {
            profile_lock_at(profile, row->key.lock)->has_exact = false;
            any_partial = true;
        }
    }
    for (guint i = 0; i < profile->lock_ticks->len; i++) {
        struct profile_lock_tick *tick =
            &g_array_index(profile->lock_ticks, struct profile_lock_tick, i);
        const struct share *share = &shares[tick->lock];
        double dropped = share->dropped_ns / (share->kept_ns + share->dropped_ns + 1);
        tick->wait_ns -= saturated((double)tick->wait_ns * dropped);
    }
    return any_partial;
}

struct profile *filter_apply(const struct filter *filter, struct profile *profile)
{
    if (filter_is_empty(filter))
        return profile;
    g_autofree bool *locks = select_entries(profile, profile->locks, filter->locks, lock_matches);
    g_autofree bool *threads =
        select_processes(profile, filter->processes, select_threads(profile, filter->threads));
    g_autofree bool *stacks = select_stacks(profile, filter->frames);
    g_autofree bool *labels =
        select_entries(profile, profile->labels, filter->labels, labels_match);
    struct selection selection = {locks, threads, stacks, labels};

    if (scale_to_selection(profile, &selection))
        profile_add_note(profile, "The filter keeps part of some locks. Their percentiles and the "
                                  "shape of their timelines are those of the whole lock.");
    name_filter(profile, filter);
    struct profile *narrowed = profile_new();
    profile_merge_some(narrowed, profile, is_selected, &selection);
    profile_inherit_wrappers(narrowed, profile);
    profile_free(profile);
    return narrowed;
}
