#include "lockprof/analysis/thread_time.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/order.h"

static const struct {
    const char *key, *words;
} parts[TIME_PART_COUNT] = {
    [TIME_RUNNING] = {"running_ns", "running"},
    [TIME_RUNNABLE] = {"runnable_ns", "queued for a CPU"},
    [TIME_LOCK_WAIT] = {"lock_wait_ns", "waiting for locks"},
    [TIME_OTHER_WAIT] = {"other_wait_ns", "in other waits"},
    [TIME_SLEEPING] = {"sleeping_ns", "sleeping"},
    [TIME_IO] = {"io_ns", "in I/O"},
    [TIME_IDLE] = {"idle_ns", "idle"},
    [TIME_UNEXPLAINED] = {"unexplained_ns", "blocked, unexplained"},
};

const char *time_part_key(enum time_part part)
{
    return parts[part].key;
}

const char *time_part_words(enum time_part part)
{
    return parts[part].words;
}

enum time_part time_part_of(const struct profile *profile, const struct state_key *key)
{
    static const enum time_part of_state[THREAD_STATE_COUNT] = {
        [STATE_UNEXPLAINED] = TIME_UNEXPLAINED,
        [STATE_RUNNING] = TIME_RUNNING,
        [STATE_RUNNABLE] = TIME_RUNNABLE,
        [STATE_SLEEPING] = TIME_SLEEPING,
        [STATE_IO] = TIME_IO,
        [STATE_WAITING] = TIME_OTHER_WAIT,
        [STATE_IDLE] = TIME_IDLE,
    };
    if (key->state != STATE_WAITING || key->lock == NO_LOCK)
        return of_state[key->state];
    static const enum time_part of_group[GROUP_COUNT] = {
        [GROUP_LOCK] = TIME_LOCK_WAIT, [GROUP_OTHER] = TIME_OTHER_WAIT, [GROUP_IDLE] = TIME_IDLE};
    return of_group[profile_lock_at(profile, key->lock)->group];
}

/* `counted` has a flag for each thread of the profile. */
static void add_time(struct thread_time *sum, const struct profile *profile,
                     const struct state_time *time, bool *counted)
{
    estimate_add(&sum->parts[time_part_of(profile, &time->key)], time->time_ns);
    add_to(&sum->total_ns, time->time_ns.value);
    sum->threads += !counted[time->key.thread];
    counted[time->key.thread] = true;
}

struct thread_time thread_time_total(const struct profile *profile)
{
    struct thread_time sum = {0};
    g_autofree bool *counted = scratch_new(bool, profile->threads->len);
    for (guint i = 0; i < profile->observation->times->len; i++)
        add_time(&sum, profile, state_time_at(profile, i), counted);
    return sum;
}

static char *without_numbers(const char *name)
{
    GString *pattern = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (!g_ascii_isdigit(*at))
            g_string_append_c(pattern, *at);
        else if (!g_ascii_isdigit(at[1]))
            g_string_append_c(pattern, '*');
    }
    return g_string_free(pattern, FALSE);
}

static void clear_group(void *group)
{
    g_free(((struct thread_time *)group)->name);
}

/* A group keeps its first thread's name for as long as all its threads have that name. */
static guint join_group(GArray *groups, GHashTable *by_pattern, const char *name)
{
    char *pattern = without_numbers(name);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(by_pattern, pattern));
    if (!number) {
        g_array_append_vals(groups, &(struct thread_time){.name = g_strdup(name)}, 1);
        g_hash_table_insert(by_pattern, pattern, GUINT_TO_POINTER(groups->len));
        return groups->len;
    }
    struct thread_time *group = &g_array_index(groups, struct thread_time, number - 1);
    bool differs = strcmp(group->name, name) != 0;
    g_free(differs ? group->name : pattern);
    if (differs)
        group->name = pattern;
    return number;
}

static int busiest_first(const void *left, const void *right)
{
    const struct thread_time *a = left, *b = right;
    return ORDER_OF(b->total_ns - b->parts[TIME_IDLE].value,
                    a->total_ns - a->parts[TIME_IDLE].value)
               ?: strcmp(a->name, b->name);
}

GArray *thread_time_by_group(const struct profile *profile)
{
    GArray *groups = g_array_new(FALSE, TRUE, sizeof(struct thread_time));
    g_array_set_clear_func(groups, clear_group);
    g_autoptr(GHashTable) by_pattern = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree guint *numbers = scratch_new(guint, profile->threads->len);
    g_autofree bool *counted = scratch_new(bool, profile->threads->len);
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        guint *number = &numbers[time->key.thread];
        if (!*number)
            *number =
                join_group(groups, by_pattern, profile_thread_at(profile, time->key.thread)->name);
        add_time(&g_array_index(groups, struct thread_time, *number - 1), profile, time, counted);
    }
    g_array_sort(groups, busiest_first);
    return groups;
}
