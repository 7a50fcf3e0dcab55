#include "lockprof/analysis/thread_time.h"

#include "lockprof/analysis/thresholds.h"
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
        [STATE_FAULTING] = TIME_IO,
        [STATE_THROTTLED] = TIME_RUNNABLE,
    };
    if (key->state != STATE_WAITING || key->lock == NO_LOCK)
        return of_state[key->state];
    static const enum time_part of_group[GROUP_COUNT] = {
        [GROUP_LOCK] = TIME_LOCK_WAIT, [GROUP_OTHER] = TIME_OTHER_WAIT, [GROUP_IDLE] = TIME_IDLE};
    return of_group[profile_lock_at(profile, key->lock)->group];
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

/* What the rows of one group of threads add up to. */
struct counted {
    double locks_ns, other_ns;
    double trying_ns, spinning_ns; /* these two are parts of the first */
};

struct grouping {
    const struct profile *profile;
    GArray *groups;
    GHashTable *by_pattern, *by_tid; /* to the group's number, from 1 */
};

static void add_observed_times(struct grouping *grouping)
{
    const struct profile *profile = grouping->profile;
    g_autofree guint *numbers = scratch_new(guint, profile->threads->len);
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        const struct profile_thread *thread = profile_thread_at(profile, time->key.thread);
        guint *number = &numbers[time->key.thread];
        bool is_new = !*number;
        if (is_new)
            *number = join_group(grouping->groups, grouping->by_pattern, thread->name);
        if (is_new && thread->tid)
            g_hash_table_insert(grouping->by_tid, GINT_TO_POINTER(thread->tid),
                                GUINT_TO_POINTER(*number));
        struct thread_time *group =
            &g_array_index(grouping->groups, struct thread_time, *number - 1);
        estimate_add(&group->parts[time_part_of(profile, &time->key)], time->time_ns);
        add_to(&group->total_ns, time->time_ns.value);
        group->threads += is_new;
    }
}

/* One for each group's number. Number 0 has the rows of threads that the observer does not know. */
static struct counted *count_rows(const struct grouping *grouping)
{
    const struct profile *profile = grouping->profile;
    g_autofree guint *numbers = scratch_new(guint, profile->threads->len);
    for (guint i = 1; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        g_autofree char *pattern = without_numbers(thread->name);
        numbers[i] =
            GPOINTER_TO_UINT(g_hash_table_lookup(grouping->by_tid, GINT_TO_POINTER(thread->tid))
                                 ?: g_hash_table_lookup(grouping->by_pattern, pattern));
    }
    struct counted *sums = scratch_new(struct counted, grouping->groups->len + 1);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        const struct profile_lock *lock = profile_lock_at(profile, row->key.lock);
        struct counted *sum = &sums[numbers[row->key.thread]];
        double wait_ns = (double)metric_in_any_group(row->metrics, METRIC_WAIT_NS);
        sum->other_ns += lock->group == GROUP_OTHER ? wait_ns : 0;
        if (lock->group != GROUP_LOCK)
            continue;
        sum->locks_ns += wait_ns;
        if (lock->kind == LOCK_SPINLOCK)
            sum->spinning_ns += wait_ns;
        else if (row->key.traits & TRAIT_TRY_LOOP ||
                 (!(row->key.traits & TRAIT_OBSERVED) &&
                  (lock->kind == LOCK_LOOP ||
                   (lock->kind == LOCK_FILE && row->key.traits & TRAIT_TIMED_OUT))))
            sum->trying_ns += wait_ns;
    }
    return sums;
}

#define PART(name) (1U << TIME_##name)
#define AWAKE (PART(RUNNING) | PART(RUNNABLE))
#define BLOCKED (PART(OTHER_WAIT) | PART(SLEEPING) | PART(IO) | PART(IDLE) | PART(UNEXPLAINED))

static int64_t sum_of_parts(const struct thread_time *time, unsigned parts)
{
    int64_t sum_ns = 0;
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
        add_to(&sum_ns, parts >> part & 1 ? time->parts[part].value : 0);
    return sum_ns;
}

/* Changes some parts in proportion by `change_ns` in all, as far as they can. Returns how far. */
static int64_t change_parts(struct thread_time *time, unsigned parts, int64_t change_ns)
{
    int64_t whole_ns = sum_of_parts(time, parts), so_far_ns = 0;
    change_ns = whole_ns > 0 ? MAX(change_ns, -whole_ns) : 0;
    for (enum time_part part = 0; change_ns && part < TIME_PART_COUNT; part++)
        if (parts >> part & 1)
            add_to(&time->parts[part].value,
                   share_out(change_ns, whole_ns, &so_far_ns, time->parts[part].value));
    return change_ns;
}

/* Moves up to `ns` to a part from the first of `sources`, and on to a 0. Returns what is lacking.
 */
static int64_t draw(struct thread_time *time, enum time_part to, int64_t ns,
                    const unsigned *sources)
{
    for (; ns > 0 && *sources; sources++) {
        int64_t moved_ns = -change_parts(time, *sources & ~(1U << to), -ns);
        add_to(&time->parts[to].value, moved_ns);
        ns -= moved_ns;
    }
    return MAX(ns, 0);
}

/*
 * Where the shim counted more than the observer saw asleep, the rest looked like something else
 * from outside. Returns the wait for which the group's time had no room.
 */
static int64_t settle(struct thread_time *time, struct counted counted, int64_t locks_ns,
                      bool was_looked_at)
{
    static const unsigned spinning[] = {AWAKE, 0}, trying[] = {PART(SLEEPING), AWAKE, 0};
    static const unsigned unseen[] = {PART(UNEXPLAINED), 0};
    /* A woken thread is queued until it runs. Any more is the chance of the observer's looks. */
    static const unsigned sleeping[] = {PART(RUNNABLE), BLOCKED, PART(RUNNING), 0};
    int64_t *part_ns = &time->parts[TIME_LOCK_WAIT].value;
    draw(time, TIME_LOCK_WAIT, MIN(saturated(counted.spinning_ns), locks_ns), spinning);
    draw(time, TIME_LOCK_WAIT, MIN(saturated(counted.trying_ns), locks_ns), trying);
    draw(time, TIME_LOCK_WAIT, was_looked_at ? 0 : locks_ns - *part_ns, unseen);
    int64_t lacking_ns = draw(time, TIME_LOCK_WAIT, locks_ns - *part_ns, sleeping);
    int64_t excess_ns = MAX(*part_ns - locks_ns, 0);
    add_to(&time->parts[TIME_UNEXPLAINED].value,
           excess_ns - change_parts(time, BLOCKED, excess_ns));
    *part_ns = locks_ns;
    add_to(&time->total_ns, lacking_ns);
    draw(time, TIME_OTHER_WAIT, saturated(counted.other_ns) - time->parts[TIME_OTHER_WAIT].value,
         sleeping);
    return lacking_ns;
}

/* A group's share of the total. Without rows that say, it goes by what the observer saw. */
static int64_t weight_of(const struct thread_time *group, struct counted counted, int basis)
{
    return basis == 0   ? saturated(counted.locks_ns)
           : basis == 1 ? group->parts[TIME_LOCK_WAIT].value
                        : group->total_ns;
}

/* Returns false if the wait does not fit the threads' time. */
static bool settle_groups(const struct grouping *grouping, struct estimate total)
{
    g_autofree struct counted *counted = count_rows(grouping);
    struct thread_time *groups = (struct thread_time *)grouping->groups->data;
    int64_t whole = 0, so_far = 0, lacking_ns = 0;
    int basis = -1;
    while (whole <= 0 && ++basis < 3)
        for (guint i = 0; i < grouping->groups->len; i++)
            add_to(&whole, weight_of(&groups[i], counted[i + 1], basis));
    bool was_looked_at = !(grouping->profile->gaps & (GAP_QUOTA | GAP_HIDDEN_QUOTA));
    for (guint i = 0; whole > 0 && i < grouping->groups->len; i++) {
        int64_t weight = weight_of(&groups[i], counted[i + 1], basis);
        add_to(&lacking_ns, settle(&groups[i], counted[i + 1],
                                   share_out(total.value, whole, &so_far, weight), was_looked_at));
        groups[i].parts[TIME_LOCK_WAIT].variance = total.variance * (double)weight / (double)whole;
    }
    return whole > 0 && (double)lacking_ns <= MOST_UNPLACED_SHARE * (double)total.value;
}

/* A part of a merge that was not observed takes glibc's own locks out of the coverage. */
static bool is_of_one_span(const struct profile *profile)
{
    return (covers_kind(profile->coverage, LOCK_GLIBC) ||
            profile->gaps & (GAP_QUOTA | GAP_HIDDEN_QUOTA)) &&
           (double)profile->observation->totals.observed_ns >=
               LEAST_OBSERVED_SHARE * (double)profile_duration_ns(profile);
}

static struct thread_time sum_of_groups(const GArray *groups)
{
    struct thread_time whole = {0};
    for (guint i = 0; i < groups->len; i++) {
        const struct thread_time *group = &g_array_index(groups, struct thread_time, i);
        for (enum time_part part = 0; part < TIME_PART_COUNT; part++)
            estimate_add(&whole.parts[part], group->parts[part]);
        add_to(&whole.total_ns, group->total_ns);
        whole.threads += group->threads;
    }
    return whole;
}

struct time_account time_account_of(const struct summary *summary)
{
    g_autoptr(GHashTable) by_pattern = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    GArray *groups = g_array_new(FALSE, TRUE, sizeof(struct thread_time));
    g_array_set_clear_func(groups, clear_group);
    struct grouping grouping = {summary->profile, groups, by_pattern, by_tid};
    add_observed_times(&grouping);

    struct time_account account = {.groups = groups, .observed = sum_of_groups(groups)};
    size_t size = groups->len * sizeof(struct thread_time);
    g_autofree void *as_observed = g_memdup2(groups->data, size);
    account.covers_total = size && is_of_one_span(summary->profile) &&
                           settle_groups(&grouping, summary->totals[METRIC_WAIT_NS]);
    if (size && !account.covers_total)
        memcpy(groups->data, as_observed, size);
    account.whole = sum_of_groups(groups);
    if (account.covers_total)
        account.whole.parts[TIME_LOCK_WAIT] = summary->totals[METRIC_WAIT_NS];
    g_array_sort(groups, busiest_first);
    return account;
}

void time_account_clear(struct time_account *account)
{
    g_array_unref(account->groups);
}
