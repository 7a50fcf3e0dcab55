#include "lockprof/collect/inheritance.h"

#include <math.h>

/*
 * Where an evicted row may have gone, from near to far. It may have gone on from one heir to the
 * next. If the wrong heir is credited, that is a nearer one, so new samples lose detail at worst.
 */
enum kinship {
    KIN_LABELS,
    KIN_STACK,
    KIN_LOCK,
    KIN_KIND,
    KINSHIPS
};

/* What had been read of a row that is gone. */
struct legacy {
    struct row_identity row;
    struct row_totals seen;
};

struct heirs {
    GHashTable *first; /* from a key to the first row that has it */
    GArray *next;      /* by row */
};

static struct row_identity identity_of(const struct segment_row *row)
{
    return (struct row_identity){row->generation, row->lock, row->stack,  row->labels,
                                 row->role,       row->mode, row->traits, {0}};
}

static void *key_of(const struct row_identity *row)
{
    uint64_t labels = row->stack ? row->labels : 0;
    uint64_t key = (uint64_t)row->lock << 48 | (uint64_t)row->stack << 32 | labels << 20 |
                   (uint64_t)row->traits << 12 | (uint64_t)row->role << 4 | row->mode;
    return GSIZE_TO_POINTER(key);
}

static guint hash_key(const void *key)
{
    return (guint)(GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static struct heirs find_heirs(const struct segment_copy *copy)
{
    uint32_t rows = copy->header.counts[TABLE_ROWS];
    struct heirs heirs = {g_hash_table_new(hash_key, NULL), g_array_new(FALSE, TRUE, sizeof rows)};
    g_array_set_size(heirs.next, rows);
    for (uint32_t i = 1; i < rows; i++) {
        if (copy->rows[i].ready != ROW_IS_HEIR)
            continue;
        struct row_identity row = identity_of(&copy->rows[i]);
        g_array_index(heirs.next, uint32_t, i) =
            GPOINTER_TO_UINT(g_hash_table_lookup(heirs.first, key_of(&row)));
        g_hash_table_insert(heirs.first, key_of(&row), GUINT_TO_POINTER(i));
    }
    return heirs;
}

static void credit(int64_t *seen, int64_t *owed, int64_t total)
{
    int64_t part = total > *seen && *seen >= 0 ? CLAMP(*owed, 0, total - *seen) : 0;
    *seen += part;
    *owed -= part;
}

static void credit_estimate(struct estimate *seen, struct estimate *owed,
                            struct segment_estimate total)
{
    credit(&seen->value, &owed->value, llround(total.value));
    double part = fmax(fmin(owed->variance, total.variance - seen->variance), 0);
    seen->variance += part;
    owed->variance -= part;
}

static void credit_row(struct row_totals *seen, struct row_totals *owed,
                       const struct segment_row *heir)
{
    credit(&seen->samples, &owed->samples, (int64_t)heir->samples);
    credit_estimate(&seen->count, &owed->count, heir->count);
    credit_estimate(&seen->time_ns, &owed->time_ns, heir->time_ns);
    /* Variances are not rounded, so their sums differ by a trace. */
    if (seen->samples == (int64_t)heir->samples &&
        seen->time_ns.value == llround(heir->time_ns.value)) {
        seen->count.variance = heir->count.variance;
        seen->time_ns.variance = heir->time_ns.variance;
    }
}

static const struct lock_identity *lock_seen(const struct bookmark *bookmark, uint32_t lock)
{
    static const struct lock_identity none;
    return lock < bookmark->tables[BOOKMARK_LOCK_IDENTITIES]->len
               ? bookmark_record(bookmark, BOOKMARK_LOCK_IDENTITIES, lock)
               : &none;
}

static void *key_of_kin(const struct bookmark *bookmark, struct row_identity row,
                        enum kinship kinship)
{
    const uint16_t other_labels = 1;
    if (kinship >= KIN_STACK && row.labels)
        row.labels = other_labels;
    if (kinship >= KIN_LOCK)
        row.stack = 0;
    /* The [other] lock of a kind has the kind for its index. */
    if (kinship == KIN_KIND)
        row.lock = (uint16_t)lock_seen(bookmark, row.lock)->kind;
    return key_of(&row);
}

bool bookmark_lock_was_evicted(const struct bookmark *bookmark, const struct segment_copy *copy,
                               uint32_t lock)
{
    return lock < copy->header.counts[TABLE_LOCKS] &&
           lock_seen(bookmark, lock)->generation != copy->locks[lock].generation;
}

static void credit_kin(struct bookmark *bookmark, const struct segment_copy *copy,
                       const struct heirs *heirs, struct legacy *legacy, enum kinship kinship)
{
    void *key = key_of_kin(bookmark, legacy->row, kinship);
    for (uint32_t i = GPOINTER_TO_UINT(g_hash_table_lookup(heirs->first, key)); i;
         i = g_array_index(heirs->next, uint32_t, i))
        credit_row(bookmark_record(bookmark, BOOKMARK_ROWS, i), &legacy->seen, &copy->rows[i]);
}

/* Near heirs come first even if the lock was evicted: a row made meanwhile can bring it back. */
static void credit_heirs(struct bookmark *bookmark, const struct segment_copy *copy,
                         const GArray *legacies)
{
    struct heirs heirs = find_heirs(copy);
    for (enum kinship kinship = 0; kinship < KINSHIPS; kinship++)
        for (guint i = 0; i < legacies->len; i++)
            credit_kin(bookmark, copy, &heirs, &g_array_index(legacies, struct legacy, i), kinship);
    g_hash_table_unref(heirs.first);
    g_array_unref(heirs.next);
}

static void follow_rows(struct bookmark *bookmark, const struct segment_copy *copy)
{
    g_autoptr(GArray) legacies = g_array_new(FALSE, FALSE, sizeof(struct legacy));
    for (uint32_t i = 0; i < copy->header.counts[TABLE_ROWS]; i++) {
        struct row_identity *identity = bookmark_record(bookmark, BOOKMARK_ROW_IDENTITIES, i);
        struct row_totals *seen = bookmark_record(bookmark, BOOKMARK_ROWS, i);
        if (identity->generation != copy->rows[i].generation) {
            if (seen->samples > 0 || seen->count.value > 0 || seen->time_ns.value > 0)
                g_array_append_val(legacies, ((struct legacy){*identity, *seen}));
            *seen = (struct row_totals){0};
        }
        *identity = identity_of(&copy->rows[i]);
    }
    if (legacies->len > 0)
        credit_heirs(bookmark, copy, legacies);
}

static void follow_locks(struct bookmark *bookmark, const struct segment_copy *copy)
{
    uint32_t locks = copy->header.counts[TABLE_LOCKS];
    for (uint32_t i = 0; i < locks; i++) {
        struct lock_identity *identity = bookmark_record(bookmark, BOOKMARK_LOCK_IDENTITIES, i);
        if (identity->generation != copy->locks[i].generation && identity->kind < locks) {
            struct lock_totals *seen = bookmark_record(bookmark, BOOKMARK_LOCKS, i);
            struct lock_totals *other = bookmark_record(bookmark, BOOKMARK_LOCKS, identity->kind);
#define CREDIT(counter) add_to(&other->counter, seen->counter);
            LOCK_COUNTERS(CREDIT)
#undef CREDIT
            *seen = (struct lock_totals){0};
        }
        *identity = (struct lock_identity){copy->locks[i].generation, copy->locks[i].kind};
    }
}

static void follow_histograms(struct bookmark *bookmark, const struct segment_copy *copy)
{
    for (uint32_t i = 0; i < copy->header.counts[TABLE_HISTOGRAMS]; i++) {
        uint32_t *generation = bookmark_record(bookmark, BOOKMARK_HISTOGRAM_GENERATIONS, i);
        if (*generation != copy->histograms[i].generation)
            memset(bookmark_record(bookmark, BOOKMARK_HISTOGRAMS, i), 0,
                   HISTOGRAM_BUCKETS * sizeof(int64_t));
        *generation = copy->histograms[i].generation;
    }
}

void bookmark_follow_evictions(struct bookmark *bookmark, const struct segment_copy *copy)
{
    follow_rows(bookmark, copy);
    follow_locks(bookmark, copy);
    follow_histograms(bookmark, copy);
}

struct inherited bookmark_inherited(const struct bookmark *bookmark,
                                    const struct segment_copy *copy)
{
    struct inherited inherited = {0};
    for (uint32_t i = 0; i < copy->header.counts[TABLE_ROWS]; i++) {
        const struct segment_row *row = &copy->rows[i];
        /* Blame may stay unread for a while, and would be counted at each read. */
        if (row->ready != ROW_IS_HEIR || role_meaning(row->role)->time == METRIC_BLAME_NS)
            continue;
        int64_t seen = ((struct row_totals *)bookmark_record(bookmark, BOOKMARK_ROWS, i))->samples;
        int64_t *sum = row->stack ? &inherited.with_stack : &inherited.without_stack;
        add_to(sum, bookmark_advance(&seen, (int64_t)row->samples));
    }
    return inherited;
}
