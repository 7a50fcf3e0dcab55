#include "lockprof/agent/bounds.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/order.h"

enum {
    RECORDS_PER_LOCK = 10, /* for its histograms */
    KEPT_SENTENCES = 64,
    KEPT_BUILDS = 1024,
    COARSE_TICKS = 64
};

size_t profile_records(const struct profile *profile)
{
    return (size_t)profile->rows->len + profile->stacks->len + profile->frames->len +
           profile->threads->len + profile->labels->len + profile->builds->len +
           (size_t)profile->locks->len * RECORDS_PER_LOCK + profile->commands->len +
           profile->notes->len + profile->observation->times->len +
           profile->observation->causes->len;
}

static int64_t contention_ns(const struct profile_row *row)
{
    return add_saturating(row->metrics[METRIC_WAIT_NS].value, row->metrics[METRIC_BLAME_NS].value);
}

static int64_t other_ns(const struct profile_row *row)
{
    return add_saturating(row->metrics[METRIC_IDLE_NS].value, row->metrics[METRIC_HOLD_NS].value);
}

static int heaviest_first(const void *left, const void *right)
{
    return ORDER_OF(contention_ns(right), contention_ns(left))
               ?: ORDER_OF(other_ns(right), other_ns(left));
}

void profile_sort_heaviest_first(struct profile *profile)
{
    g_array_sort(profile->rows, heaviest_first);
}

static bool keep_all(G_GNUC_UNUSED const struct row_key *key, G_GNUC_UNUSED const void *context)
{
    return true;
}

void profile_rebuild(struct profile **profile)
{
    struct profile *copy = profile_new();
    profile_merge_some(copy, *profile, keep_all, NULL);
    profile_free(*profile);
    *profile = copy;
}

static void drop_thread_id(struct profile *profile, uint32_t *thread)
{
    *thread = profile_intern_thread(profile, profile_thread_at(profile, *thread)->name, 0);
}

static void drop_thread_ids(struct profile *profile)
{
    for (guint i = 0; i < profile->rows->len; i++)
        drop_thread_id(profile, &profile_row_at(profile, i)->key.thread);
    for (guint i = 0; i < profile->observation->times->len; i++)
        drop_thread_id(profile, &state_time_at(profile, i)->key.thread);
}

/* What counts as contention goes on doing so, and idleness never joins it. */
static uint32_t overflow_lock(struct profile *profile, uint32_t lock)
{
    return profile_intern_lock(profile, NAME_OTHER,
                               profile_is_lock(profile, lock) ? LOCK_UNKNOWN : LOCK_FUTEX);
}

static int longest_cause_first(const void *left, const void *right)
{
    const struct profile_cause *a = left, *b = right;
    return ORDER_OF(b->wait_ns.value, a->wait_ns.value);
}

static int longest_time_first(const void *left, const void *right)
{
    const struct state_time *a = left, *b = right;
    return ORDER_OF(b->time_ns.value, a->time_ns.value);
}

/* Causes are shares of a lock's wait and no total, so light ones can simply go. */
static void fold_observation(struct profile *profile, const bool *is_named)
{
    GArray *causes = profile->observation->causes, *times = profile->observation->times;
    g_array_sort(causes, longest_cause_first);
    g_array_set_size(causes, causes->len / 2);
    g_array_sort(times, longest_time_first);
    for (guint i = 0; i < times->len; i++) {
        struct state_key *key = &state_time_at(profile, i)->key;
        if (key->lock != NO_LOCK && !is_named[key->lock])
            key->lock = overflow_lock(profile, key->lock);
        if (i >= times->len / 2)
            *key = (struct state_key){profile_intern_thread(profile, NAME_OTHER, 0), key->state,
                                      key->lock, 0};
    }
}

/* Spoils the profile for all but a rebuild. A lock keeps its name if it keeps any row. */
static void fold_lighter_half(struct profile *profile)
{
    profile_sort_heaviest_first(profile);
    g_autofree bool *is_named = scratch_new(bool, profile->locks->len);
    uint32_t stack = profile_intern_marker(profile, NAME_OTHER);
    for (guint i = 0; i < profile->rows->len; i++) {
        struct row_key *key = &profile_row_at(profile, i)->key;
        if (i < profile->rows->len / 2) {
            is_named[key->lock] = true;
            continue;
        }
        uint32_t lock = is_named[key->lock] ? key->lock : overflow_lock(profile, key->lock);
        *key = (struct row_key){
            .lock = lock, .stack = stack, .mode = key->mode, .traits = key->traits};
    }
    /* Each lock has a slowest wait, which would keep it in the profile for good. */
    for (guint i = 0; i < profile->exemplars->len; i++) {
        uint32_t *lock = &profile_wait_at(profile->exemplars, i)->key.lock;
        *lock = is_named[*lock] ? *lock : overflow_lock(profile, *lock);
    }
    for (guint i = 0; i < profile->stalls->len; i++) {
        uint32_t *lock = &profile_stall_at(profile, i)->lock;
        *lock = is_named[*lock] ? *lock : overflow_lock(profile, *lock);
    }
    fold_observation(profile, is_named);
    profile_add_note(
        profile, "The agent's tables were full, so it put the lightest rows under " NAME_OTHER ".");
}

static void keep_last(GPtrArray *texts, guint count)
{
    if (texts->len > count)
        g_ptr_array_remove_range(texts, 0, texts->len - count);
}

void profile_shrink(struct profile **profile, size_t records)
{
    keep_last((*profile)->commands, KEPT_SENTENCES);
    keep_last((*profile)->notes, KEPT_SENTENCES);
    keep_last((*profile)->builds, KEPT_BUILDS);
    drop_thread_ids(*profile);
    profile_rebuild(profile);
    for (size_t before = SIZE_MAX, now;
         (now = profile_records(*profile)) > records && now < before;) {
        before = now;
        fold_lighter_half(*profile);
        profile_rebuild(profile);
    }
}

static void widen(struct span *span, struct span part)
{
    int64_t end_ns = MAX(span_end_ns(*span), span_end_ns(part));
    span->start_ns = MIN(span->start_ns, part.start_ns);
    span->duration_ns = end_ns - span->start_ns;
}

static void join_ticks(void *into, const void *from)
{
    struct profile_tick *sum = into;
    const struct profile_tick *part = from;
    widen(&sum->span, part->span);
    add_to(&sum->budget_ns, part->budget_ns);
    add_to(&sum->overhead_ns, part->overhead_ns);
    sum->multiplier = (sum->multiplier + part->multiplier) / 2;
}

static void join_lock_ticks(void *into, const void *from)
{
    struct profile_lock_tick *sum = into;
    const struct profile_lock_tick *part = from;
    widen(&sum->span, part->span);
    add_to(&sum->wait_ns, part->wait_ns);
    sum->rate_pct = (sum->rate_pct + part->rate_pct) / 2;
}

/* Joins the ticks that start in one slot of `whole`, and that have one lock if they have any. */
static void coarsen(GArray *ticks, struct span whole, int64_t slots, bool have_locks)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    size_t size = g_array_get_element_size(ticks);
    guint kept = 0;
    for (guint i = 0; i < ticks->len; i++) {
        const void *tick = ticks->data + i * size;
        int64_t slot = (((const struct span *)tick)->start_ns - whole.start_ns) /
                       (whole.duration_ns / slots + 1);
        size_t lock = have_locks ? ((const struct profile_lock_tick *)tick)->lock : 0;
        void *key = GSIZE_TO_POINTER(lock * COARSE_TICKS + (size_t)CLAMP(slot, 0, slots - 1));
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
        if (place) {
            (have_locks ? join_lock_ticks : join_ticks)(ticks->data + (place - 1) * size, tick);
        } else {
            memmove(ticks->data + kept * size, tick, size);
            g_hash_table_insert(places, key, GUINT_TO_POINTER(++kept));
        }
    }
    g_array_set_size(ticks, kept);
}

/* Each pair becomes one as long as both, so the time covered stays right. */
static void pair_spans(GArray *spans)
{
    struct span *all = (struct span *)spans->data;
    guint kept = 0, last = spans->len - 1; /* the last stays, since a batch counts at its end */
    for (guint i = 0; i <= last; i++) {
        if (i % 2 && i < last)
            all[kept - 1].duration_ns += all[i].duration_ns;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(spans, kept);
}

void profile_bound_timeline(struct profile *profile)
{
    if (profile->spans->len == 0)
        return;
    struct span whole = g_array_index(profile->spans, struct span, 0);
    widen(&whole, g_array_index(profile->spans, struct span, profile->spans->len - 1));
    if (profile->ticks->len > MOST_TICKS)
        coarsen(profile->ticks, whole, COARSE_TICKS, false);
    /* The more locks share the room, the fewer ticks each keeps. */
    if (profile->lock_ticks->len > MAX(MOST_TICKS, 2 * profile->locks->len))
        coarsen(profile->lock_ticks, whole,
                CLAMP(MOST_TICKS / 2 / profile->locks->len, 1, COARSE_TICKS), true);
    if (profile->spans->len > MOST_TICKS)
        pair_spans(profile->spans);
}
