#include "lockprof/profile/summary.h"

#include "lockprof/base/index.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/alike_stacks.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/uncertainty.h"
#include "lockprof/profile/wrappers.h"

#include <math.h>

#define EFFICIENCY_WAIT_SHARE 0.9

struct summary_index {
    uint32_t *rows;       /* row indexes, lock by lock */
    uint32_t *first_row;  /* where each lock starts in `rows`, and where the last ends */
    uint8_t *parties;     /* for each row, so that a ranking need not read those it leaves out */
    uint32_t *alike;      /* for each stack, the first with the same names; NULL until needed */
    GArray *blamed_sites; /* of `blamed_lock`: the parts of a report ask for them again and again */
    uint32_t blamed_lock;
};

/* What the rows of a group have in common. Parts that do not tell groups apart are 0. */
struct identity {
    uintptr_t site;
    struct row_key key;
};

/* A group in the making. */
struct member {
    struct identity identity;
    const struct profile_row *heaviest, *heaviest_acquired;
};

struct ranking {
    const struct summary *summary;
    unsigned by;
    enum metric metric;
    GArray *groups, *members;
    struct index index;
    bool keeps_locks_apart;
};

static void index_rows(struct summary_index *index, const struct profile *profile)
{
    index->rows = g_new(uint32_t, profile->rows->len);
    index->first_row = g_new0(uint32_t, profile->locks->len + 2);
    uint32_t *next = index->first_row + 1;
    for (guint i = 0; i < profile->rows->len; i++)
        next[profile_row_at(profile, i)->key.lock + 1]++;
    for (guint i = 0; i < profile->locks->len; i++)
        next[i + 1] += next[i];
    for (guint i = 0; i < profile->rows->len; i++)
        index->rows[next[profile_row_at(profile, i)->key.lock]++] = i;
}

uint32_t summary_first_alike(const struct summary *summary, uint32_t stack)
{
    struct summary_index *index = summary->index;
    if (!index->alike)
        index->alike = find_alike_stacks(summary->profile);
    return index->alike[stack];
}

static struct identity identity_of(const struct ranking *ranking, const struct row_key *key)
{
    unsigned by = ranking->by;
    const struct profile_frame *site =
        by & BY_SITE ? stack_shown_site(ranking->summary->profile, key->stack) : NULL;
    return (struct identity){
        .site = site ? (uintptr_t)site->function : 0,
        .key = {.lock = by & BY_LOCK ? key->lock : 0,
                .stack = by & BY_STACK ? summary_first_alike(ranking->summary, key->stack) : 0,
                .thread = by & BY_THREAD ? key->thread : 0,
                .labels = by & BY_LABELS ? key->labels : 0,
                .mode = by & BY_MODE ? key->mode : 0}};
}

static uint32_t find_group(struct ranking *ranking, const struct row_key *key)
{
    struct member member = {.identity = identity_of(ranking, key)};
    struct index_search search =
        index_search(&ranking->index, &member.identity, sizeof member.identity);
    for (uint32_t id; index_next(&search, &id);)
        if (memcmp(&g_array_index(ranking->members, struct member, id).identity, &member.identity,
                   sizeof member.identity) == 0)
            return id;
    g_array_append_val(ranking->members, member);
    g_array_set_size(ranking->groups, ranking->members->len);
    return index_add(&search);
}

/* More of the metric first; then more hold, so that uncontended locks have a useful order too. */
static int order_metrics(enum metric metric, const struct estimate *a, const struct estimate *b)
{
    return ORDER_OF(metric_in_any_group(b, metric), metric_in_any_group(a, metric))
               ?: ORDER_OF(b[METRIC_HOLD_NS].value, a[METRIC_HOLD_NS].value);
}

static bool outweighs(const struct ranking *ranking, const struct profile_row *row,
                      const struct profile_row *best)
{
    return !best || (order_metrics(ranking->metric, row->metrics, best->metrics)
                         ?: order_keys(ranking->summary->profile, &row->key, &best->key)) < 0;
}

static void show_twins_as_measures(struct estimate *metrics)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_meaning(metric)->twin != METRIC_NONE)
            metrics[metric] = metrics[metric_meaning(metric)->twin];
}

static void add_row(struct ranking *ranking, const struct profile_row *row)
{
    uint32_t id = find_group(ranking, &row->key);
    struct member *member = &g_array_index(ranking->members, struct member, id);
    struct group *group = group_at(ranking->groups, id);
    metrics_add_all(group->metrics, row->metrics);
    if (ranking->keeps_locks_apart && !profile_is_lock(ranking->summary->profile, row->key.lock))
        show_twins_as_measures(group->metrics);
    if (outweighs(ranking, row, member->heaviest))
        member->heaviest = row;
    if (row->key.acquired_at && outweighs(ranking, row, member->heaviest_acquired))
        member->heaviest_acquired = row;
    group->key = member->heaviest->key;
    if (member->heaviest_acquired)
        group->key.acquired_at = member->heaviest_acquired->key.acquired_at;
}

static int order_groups(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const struct profile *profile = ranking->summary->profile;
    const struct group *a = left, *b = right;
    int order = order_metrics(ranking->metric, a->metrics, b->metrics);
    if (!order && ranking->by & (BY_STACK | BY_SITE))
        order = order_stacks(profile, a->key.stack, b->key.stack);
    if (!order && ranking->by & BY_THREAD)
        order = order_threads(profile, a->key.thread, b->key.thread);
    if (!order && ranking->by & BY_LABELS)
        order = order_labels(profile, a->key.labels, b->key.labels);
    return order ?: order_keys(profile, &a->key, &b->key);
}

enum {
    LOCK_PARTIES = PARTY_WAITER | PARTY_HOLDER | PARTY_CALLER,
    IDLE_PARTIES = PARTY_SLEEPER | PARTY_WAKER,
};

static unsigned parties_of(const struct profile *profile, const struct profile_row *row)
{
    unsigned parties = 0;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (row->metrics[metric].value)
            parties |= metric_meaning(metric)->party;
    if (profile_is_lock(profile, row->key.lock))
        return parties & LOCK_PARTIES;
    return (parties & (PARTY_WAITER | PARTY_SLEEPER) ? PARTY_SLEEPER : 0) |
           (parties & (PARTY_HOLDER | PARTY_WAKER) ? PARTY_WAKER : 0);
}

/* For groups that each lie within one lock: `every` lock, or else all the same one. */
static void settle_errors(const struct profile *profile, GArray *groups, bool every, bool is_whole)
{
    g_autofree struct group *wholes = scratch_new(struct group, every ? profile->locks->len : 1);
    for (guint i = 0; !is_whole && i < groups->len; i++) {
        const struct group *group = group_at(groups, i);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            estimate_add(&wholes[every ? group->key.lock : 0].metrics[metric],
                         group->metrics[metric]);
    }
    for (guint i = 0; i < groups->len; i++) {
        struct group *group = group_at(groups, i);
        const struct profile_lock *own = profile_lock_at(profile, group->key.lock);
        if (is_whole)
            uncertainty_raise_acquisitions(profile, own, group->metrics);
        else
            uncertainty_liken(own, group->metrics, wholes[every ? group->key.lock : 0].metrics);
        uncertainty_adjust(profile, own, group->metrics, is_whole);
    }
}

static GArray *rank(const struct summary *summary, uint32_t lock, unsigned by, enum metric metric,
                    unsigned parties)
{
    const struct profile *profile = summary->profile;
    const struct summary_index *index = summary->index;
    bool every = lock == EVERY_LOCK;
    if (!every && !profile_is_lock(profile, lock))
        parties |= (parties & PARTY_WAITER ? PARTY_SLEEPER : 0) |
                   (parties & PARTY_HOLDER ? PARTY_WAKER : 0);
    uint32_t start = every ? 0 : index->first_row[lock];
    uint32_t end = every ? profile->rows->len : index->first_row[lock + 1];

    /* Most rows have a stack of their own; room that stays unused is never touched. */
    guint room = by & BY_STACK ? end - start : 0;
    g_autoptr(GArray) members = g_array_sized_new(FALSE, FALSE, sizeof(struct member), room);
    GArray *groups = g_array_sized_new(FALSE, TRUE, sizeof(struct group), room);
    struct ranking ranking = {summary, by, metric, groups, members, {0}, !every || by == BY_LOCK};
    for (uint32_t i = start; i < end; i++) {
        uint32_t row = every ? i : index->rows[i];
        if (index->parties[row] & parties)
            add_row(&ranking, profile_row_at(profile, row));
    }
    index_clear(&ranking.index);
    if (!every || by & BY_LOCK)
        settle_errors(profile, groups, every, !(by & ~BY_LOCK) && !profile->filter[0]);
    g_array_sort_with_data(groups, order_groups, &ranking);
    return groups;
}

GArray *summary_rank(const struct summary *summary, uint32_t lock, unsigned by, enum metric metric)
{
    struct summary_index *index = summary->index;
    if (by != BY_SITE || metric != METRIC_BLAME_NS)
        return rank(summary, lock, by, metric, metric_meaning(metric)->party);
    if (!index->blamed_sites || index->blamed_lock != lock) {
        g_clear_pointer(&index->blamed_sites, g_array_unref);
        index->blamed_sites = rank(summary, lock, by, metric, metric_meaning(metric)->party);
        index->blamed_lock = lock;
    }
    return g_array_copy(index->blamed_sites);
}

GArray *summary_rank_all(const struct summary *summary, uint32_t lock, unsigned by,
                         enum metric metric)
{
    return rank(summary, lock, by, metric, LOCK_PARTIES | metric_meaning(metric)->party);
}

const struct group *group_of_mode(const GArray *groups, enum lock_mode mode)
{
    static const struct group none;
    for (guint i = 0; i < groups->len; i++)
        if (group_at(groups, i)->key.mode == mode)
            return group_at(groups, i);
    return &none;
}

static void add_totals(struct summary *summary, const GArray *locks, unsigned parties)
{
    for (guint i = 0; i < locks->len; i++)
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (metric_meaning(metric)->party & parties)
                estimate_add(&summary->totals[metric], group_at(locks, i)->metrics[metric]);
}

static void find_other_waits(struct summary *summary)
{
    summary->other_waits = g_array_new(FALSE, FALSE, sizeof(struct group));
    for (guint i = 0; i < summary->idle_locks->len; i++) {
        const struct group *class = group_at(summary->idle_locks, i);
        if (profile_lock_at(summary->profile, class->key.lock)->group != GROUP_OTHER)
            continue;
        g_array_append_vals(summary->other_waits, class, 1);
        estimate_add(&summary->other_wait_ns, class->metrics[METRIC_IDLE_NS]);
    }
}

struct summary *summary_new(const struct profile *profile)
{
    struct summary *summary = g_new0(struct summary, 1);
    summary->profile = profile;
    summary->index = g_new0(struct summary_index, 1);
    profile_find_wrappers(profile);
    index_rows(summary->index, profile);
    summary->index->parties = g_new(uint8_t, profile->rows->len);
    for (guint i = 0; i < profile->rows->len; i++)
        summary->index->parties[i] = (uint8_t)parties_of(profile, profile_row_at(profile, i));
    summary->locks = summary_rank_all(summary, EVERY_LOCK, BY_LOCK, METRIC_WAIT_NS);
    summary->idle_locks = rank(summary, EVERY_LOCK, BY_LOCK, METRIC_IDLE_NS, IDLE_PARTIES);
    add_totals(summary, summary->locks, LOCK_PARTIES);
    add_totals(summary, summary->idle_locks, IDLE_PARTIES);
    find_other_waits(summary);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    g_array_unref(summary->locks);
    g_array_unref(summary->idle_locks);
    g_array_unref(summary->other_waits);
    g_clear_pointer(&summary->index->blamed_sites, g_array_unref);
    g_free(summary->index->rows);
    g_free(summary->index->first_row);
    g_free(summary->index->parties);
    g_free(summary->index->alike);
    g_free(summary->index);
    g_free(summary);
}

double summary_efficiency_pct(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    double wanted_ns = EFFICIENCY_WAIT_SHARE * (double)summary->totals[METRIC_WAIT_NS].value;
    double samples = 0, useful = 0, covered_ns = 0;
    for (guint i = 0; i < profile->locks->len; i++)
        samples += (double)profile_lock_at(profile, i)->samples;
    for (guint i = 0; i < summary->locks->len && covered_ns < wanted_ns; i++) {
        const struct group *lock = group_at(summary->locks, i);
        covered_ns += (double)lock->metrics[METRIC_WAIT_NS].value;
        useful += (double)profile_lock_at(profile, lock->key.lock)->samples;
    }
    return samples > 0 && wanted_ns > 0 ? 100 * useful / samples : NAN;
}

static struct estimate with_left_out(struct estimate kept, struct left_out left_out,
                                     enum metric metric)
{
    if (metric == METRIC_WAIT_NS || metric == METRIC_BLAME_NS)
        add_to(&kept.value, metric == METRIC_WAIT_NS ? left_out.wait_ns : left_out.blame_ns);
    return kept;
}

struct estimate whole_of_profile(const struct summary *summary, enum metric metric)
{
    return with_left_out(summary->totals[metric], summary->profile->left_out, metric);
}

struct estimate whole_of_lock(const struct profile *profile, const struct group *lock,
                              enum metric metric)
{
    return with_left_out(lock->metrics[metric], profile_lock_at(profile, lock->key.lock)->left_out,
                         metric);
}
