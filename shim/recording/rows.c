#include "shim/recording/rows.h"

#include "shim/identity/classes.h"
#include "shim/identity/labels.h"
#include "shim/identity/modules.h"
#include "shim/identity/thread_names.h"

/* While rows are rationed, a sample that stands for this much time is sure to get one. */
#define RATION_NS 4e6
#define LESSER_RATION_NS (16 * RATION_NS)

struct overflow_rows {
    uint32_t rows[2][ROW_ROLE_COUNT]; /* for contention, and for idleness */
};

static ROOM_FOR(room, struct overflow_rows);
#define overflow ((struct overflow_rows *)room.start)

uint64_t rows_key_of(const struct segment_row *row)
{
    uint64_t hash =
        hash_add(TABLE_ROWS | row->role << 8 | row->mode << 16 | (uint32_t)row->traits << 24,
                 (uint64_t)row->lock << 48 | (uint64_t)row->thread << 32);
    uint64_t is_heir = row->ready == ROW_IS_HEIR;
    return hash_add(hash_add(hash, is_heir << 32 | (uint64_t)row->labels << 16 | row->stack),
                    row->acquired_at);
}

static uint32_t make_row(const struct segment_row *key, enum fill fill)
{
    uint32_t index = table_append(TABLE_ROWS, 1, fill);
    if (!index)
        return 0;
    struct segment_row *row = &shim.segment->rows[index];
    row->role = key->role;
    row->mode = key->mode;
    row->traits = key->traits;
    row->lock = key->lock;
    row->thread = key->thread;
    row->labels = key->labels;
    row->stack = key->stack;
    row->acquired_at = key->acquired_at;
    publish(row->ready, 1);
    return index;
}

static bool keep_names(const struct segment_row *key)
{
    uint32_t epoch = index_epoch();
    return index_keep(TABLE_LOCKS, key->lock, epoch) &&
           index_keep(TABLE_STACKS, key->stack, epoch) &&
           index_keep(TABLE_THREADS, key->thread, epoch) &&
           index_keep(TABLE_LABELS, key->labels, epoch);
}

/* The row is pinned. */
static uint32_t intern_row(const struct segment_row *key, enum fill fill)
{
    uint64_t hash = rows_key_of(key);
    uint32_t index = index_find_and_pin(hash);
    if (!index && keep_names(key) && (index = make_row(key, fill))) {
        index_pin(index);
        index_add(TABLE_ROWS, hash, index);
    }
    return index;
}

/* These are not in the index, and so are never evicted. */
void rows_open(void)
{
    for (int role = 0; role < ROW_ROLE_COUNT; role++) {
        overflow->rows[0][role] =
            make_row(&(struct segment_row){.lock = LOCK_UNKNOWN, .role = role}, FILL_ALL);
        overflow->rows[1][role] =
            make_row(&(struct segment_row){.lock = LOCK_CONDITION, .role = role}, FILL_ALL);
    }
}

/*
 * With thousands of contended locks, samples come faster than steering can prevent, and evicting
 * their rows would add as much again. A sample then gets a new row by a chance in proportion to its
 * time, so whatever matters has one within milliseconds of waiting.
 */
static bool deserves_new_row(const struct sample *sample)
{
    if (!classes_overwhelm_the_budget())
        return true;
    double ration_ns = role_meaning(sample->role)->is_lesser ? LESSER_RATION_NS : RATION_NS;
    return lockprof_random_uniform(&self.random) * ration_ns <
           (double)sample->time_ns * sample->weight;
}

/*
 * As the table fills, a row gives up its thread, then its stack and labels, then its lock.
 * Uncontended samples give up each sooner, which leaves room for the waits. The row is pinned.
 */
static uint32_t find_row(struct segment_row key, bool may_add_detail, bool *has_overflowed)
{
    bool is_lesser = role_meaning(key.role)->is_lesser;
    uint32_t index = may_add_detail ? intern_row(&key, is_lesser ? FILL_EIGHTH : FILL_MOST)
                                    : index_find_and_pin(rows_key_of(&key));
    if (index)
        return index;

    key.thread = 0;
    *has_overflowed |= !is_lesser;
    index = may_add_detail ? intern_row(&key, is_lesser ? FILL_HALF : FILL_NEARLY_ALL)
                           : index_find_and_pin(rows_key_of(&key));
    if (index)
        return index;

    key = (struct segment_row){.lock = key.lock,
                               .labels = key.labels ? OTHER_LABELS : 0,
                               .role = key.role,
                               .mode = key.mode,
                               .traits = key.traits};
    *has_overflowed = true;
    if ((index = intern_row(&key, is_lesser ? FILL_MOST : FILL_ALL_BUT_RESERVE)))
        return index;
    index = overflow->rows[lock_kind_may_be_idle(class_at(key.lock)->kind)][key.role];
    index_pin(index);
    return index;
}

static void add_to_estimate(struct segment_estimate *estimate, double value, double doubt)
{
    if (value > 0)
        add_double(&estimate->value, value);
    if (value > 0 && doubt > 0)
        add_double(&estimate->variance, value * value * doubt);
}

static void add_to_row(uint32_t index, const struct sample *sample)
{
    struct segment_row *row = &shim.segment->rows[index];
    add_to_estimate(&row->count, sample->count * sample->weight, sample->doubt);
    add_to_estimate(&row->time_ns, (double)sample->time_ns * sample->weight, sample->doubt);
    if (sample->role == ROLE_BLAME || role_meaning(sample->role)->time != METRIC_BLAME_NS)
        add_relaxed(row->samples, 1);
    index_unpin(index);
}

void rows_add(const struct sample *sample)
{
    bool is_lesser = role_meaning(sample->role)->is_lesser;
    struct segment_row key = {
        .lock = sample->class,
        .thread = thread_record(is_lesser ? FILL_EIGHTH : FILL_MOST),
        .labels = sample->labels,
        .stack = sample->stack,
        .role = sample->role,
        .mode = sample->mode,
        .traits = sample->traits,
        .acquired_at = sample->site ? module_address(sample->site - 1) + 1 : 0,
    };
    bool has_overflowed = key.lock < LOCK_KIND_COUNT || !key.stack || key.labels == OTHER_LABELS;
    uint32_t row =
        !is_lesser && sample->time_ns >= HEAVY_SAMPLE_NS ? intern_row(&key, FILL_ALL) : 0;
    add_to_row(row ? row : find_row(key, deserves_new_row(sample), &has_overflowed), sample);
    if (has_overflowed)
        add_relaxed(shim.segment->header.overflowed_samples, 1);
}

void rows_add_for_lock(const struct sample *sample)
{
    bool has_overflowed = false;
    add_to_row(find_row((struct segment_row){.lock = sample->class, .role = sample->role}, true,
                        &has_overflowed),
               sample);
}
