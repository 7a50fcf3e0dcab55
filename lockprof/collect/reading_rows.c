#include "lockprof/collect/reading.h"
#include "lockprof/collect/reading_totals.h"
#include "lockprof/collect/release_stack.h"
#include "lockprof/profile/unknown_holders.h"

static bool is_blame(const struct segment_row *row)
{
    return role_meaning(row->role)->time == METRIC_BLAME_NS;
}

/* Moves the row's bookmark. False if it has nothing new that a profile wants. */
static bool take_delta(struct reading *reading, uint32_t index, struct row_totals *delta)
{
    const struct segment_row *row = &reading->copy->rows[index];
    *delta = bookmark_advance_row(bookmark_record(reading->bookmark, BOOKMARK_ROWS, index), row);
    struct lock_delta *lock = &reading->deltas[row->lock];
    add_to(&lock->samples, delta->samples);
    bool grew = delta->samples > 0 || delta->count.value > 0 || delta->time_ns.value > 0 ||
                delta->count.variance > 0 || delta->time_ns.variance > 0;
    lock->has_rows |= grew;
    return grew && reading->profile;
}

static struct row_key key_of(struct reading *reading, const struct segment_row *row)
{
    struct translator *translator = &reading->translator;
    struct row_key key = {.lock = translate_lock(translator, row->lock),
                          .mode = row->mode,
                          .traits = (row->traits | role_meaning(row->role)->traits) & EVERY_TRAIT};
    if (row->role == ROLE_WAKE_UP) {
        key.stack = profile_intern_marker(reading->profile, NAME_WAKE_UP);
    } else if (row->role == ROLE_DEAD_HOLDER) {
        key.stack = unknown_holder_stack(reading->profile, HOLDER_DIED);
    } else if (row->role == ROLE_UNPROFILED_HOLDER) {
        key.stack = unknown_holder_stack(reading->profile, HOLDER_UNPROFILED);
    } else if (row->role == ROLE_UNSEEN_HOLDER) {
        key.stack = unknown_holder_stack(reading->profile, HOLDER_UNSEEN);
    } else {
        key.stack = translate_row_stack(translator, row);
        key.acquired_at = translate_site(translator, row->acquired_at);
        key.thread = translate_thread(translator, row->thread);
        key.labels = translate_labels(translator, row->labels);
    }
    return key;
}

static void add_row(struct reading *reading, const struct segment_row *row, struct row_totals delta)
{
    const struct role_meaning *role = role_meaning(row->role);
    struct row_key key = key_of(reading, row);
    struct profile_row *sum = profile_row_for(reading->profile, &key);
    if (key.traits & TRAIT_RETRY)
        delta.count = (struct estimate){0};
    profile_add_figure(reading->profile, sum, role->count, delta.count);
    profile_add_figure(reading->profile, sum, role->second_count, delta.count);
    profile_add_figure(reading->profile, sum, role->time, delta.time_ns);
}

static void keep_for_fitting(struct lock_delta *lock, struct row_delta delta)
{
    if (!lock->rows)
        lock->rows = g_array_new(FALSE, FALSE, sizeof delta);
    g_array_append_val(lock->rows, delta);
}

static void add_unsampled(struct reading *reading, uint32_t index, uint16_t traits, int64_t waits,
                          int64_t wait_ns)
{
    if (!waits && !wait_ns)
        return;
    struct profile *profile = reading->profile;
    struct row_key key = {.lock = translate_lock(&reading->translator, index),
                          .stack = profile_intern_marker(profile, NAME_NOT_SAMPLED),
                          .traits = traits};
    struct profile_row *sum = profile_row_for(profile, &key);
    profile_add_figure(profile, sum, METRIC_CONTENTIONS, (struct estimate){.value = waits});
    profile_add_figure(profile, sum, METRIC_WAIT_NS, (struct estimate){.value = wait_ns});
    if (traits & TRAIT_TIMED_OUT)
        profile_add_figure(profile, sum, METRIC_TIMEOUTS, (struct estimate){.value = waits});
}

static void add_fitted_rows(struct reading *reading, uint32_t index)
{
    struct lock_delta *lock = &reading->deltas[index];
    g_autoptr(GArray) rows = g_steal_pointer(&lock->rows);
    for (guint i = 0; rows && i < rows->len; i++) {
        const struct row_delta *delta = &g_array_index(rows, struct row_delta, i);
        add_row(reading, delta->row, delta->totals);
    }
    /* Which part of the time was the time-outs' is not known, so it goes by their number. */
    int64_t waits = lock->unsampled.count.value, timeouts = lock->unsampled_timeouts, so_far = 0;
    int64_t wait_ns = lock->unsampled.time_ns.value;
    int64_t timed_out_ns = timeouts ? share_out(wait_ns, waits, &so_far, timeouts) : 0;
    add_unsampled(reading, index, 0, waits - timeouts, wait_ns - timed_out_ns);
    add_unsampled(reading, index, TRAIT_TIMED_OUT, timeouts, timed_out_ns);
}

/* Its waiters may be in other processes, so its blame stays as measured until those are added. */
static bool is_shared(const struct reading *reading, uint32_t lock)
{
    return reading->copy->locks[lock].is_shared;
}

static void add_blame(struct profile *profile, struct row_key key, struct estimate blame_ns)
{
    profile_add_figure(profile, profile_row_for(profile, &key), METRIC_BLAME_NS, blame_ns);
}

/* A holder is charged before the waits that it caused end, so its charge stays until one has. */
static void take_charge(struct reading *reading, uint32_t index)
{
    const struct segment_row *row = &reading->copy->rows[index];
    struct lock_delta *lock = &reading->deltas[row->lock];
    bool too_early = reading->profile && reading->host_alive && lock->wait_ns.value == 0 &&
                     !is_shared(reading, row->lock);
    struct row_totals delta;
    if (too_early || !take_delta(reading, index, &delta) || delta.time_ns.value == 0)
        return;
    add_to(&lock->measured_blame_ns, delta.time_ns.value);
    keep_for_fitting(lock, (struct row_delta){row, delta});
}

/* The charges say how a lock's wait divides, and its waiters say how much there was. */
static void add_charges(struct reading *reading, uint32_t index)
{
    struct lock_delta *lock = &reading->deltas[index];
    if (lock->rows && !is_shared(reading, index))
        reading_fit_blame(lock);
    g_autoptr(GArray) rows = g_steal_pointer(&lock->rows);
    for (guint i = 0; rows && i < rows->len; i++) {
        const struct row_delta *delta = &g_array_index(rows, struct row_delta, i);
        if (delta->totals.time_ns.value > 0)
            add_blame(reading->profile, key_of(reading, delta->row), delta->totals.time_ns);
    }
    if (rows || lock->wait_ns.value == 0 || is_shared(reading, index))
        return;
    struct row_key key = {.lock = translate_lock(&reading->translator, index),
                          .stack = unknown_holder_stack(reading->profile, HOLDER_UNSAMPLED)};
    add_blame(reading->profile, key, lock->wait_ns);
}

void reading_add_rows(struct reading *reading)
{
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_ROWS]; i++) {
        const struct segment_row *row = &reading->copy->rows[i];
        struct row_totals delta;
        if (!is_blame(row) && take_delta(reading, i, &delta))
            keep_for_fitting(&reading->deltas[row->lock], (struct row_delta){row, delta});
    }
    reading_fit_rows(reading);
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_LOCKS]; i++)
        add_fitted_rows(reading, i);
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_ROWS]; i++)
        if (is_blame(&reading->copy->rows[i]))
            take_charge(reading, i);
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_LOCKS]; i++)
        add_charges(reading, i);
}
