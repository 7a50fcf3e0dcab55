#include "lockprof/fleet/batch_sums.h"

#include "lockprof/fleet/rowbinary.h"

#include <limits.h>

/* The server sums only histograms that start alike, so few starts make few groups. */
#define BUCKET_ALIGNMENT 4

struct site {
    uint64_t hash;
    const struct estimate *metrics;
};

static int compare_magnitudes(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    int order = 0;
    for (int i = 0; order == 0 && i < COMMON_METRICS; i++) {
        int64_t ours = a->metrics[i].value, theirs = b->metrics[i].value;
        order = (int)g_bit_storage(2 * (gulong)theirs) - (int)g_bit_storage(2 * (gulong)ours);
    }
    return order;
}

/* Like sites go side by side, so that a column's zeros come in runs. */
static GArray *sorted_sites(struct batch_names *names)
{
    const struct profile *profile = names->batch->profile;
    GArray *sites = g_array_sized_new(FALSE, FALSE, sizeof(struct site), profile->rows->len);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        struct site site = {batch_names_site(names, &row->key), row->metrics};
        g_array_append_val(sites, site);
    }
    g_array_sort(sites, compare_magnitudes);
    return sites;
}

static void add_sums(struct nested *sums, const struct site *site)
{
    put_hash(sums->columns[0], site->hash);
    for (int i = 0; i < COMMON_METRICS; i++) {
        uint64_t value = (uint64_t)MAX(site->metrics[i].value, 0);
        put_half(sums->columns[1 + 2 * i], (uint32_t)value);
        put_half(sums->columns[2 + 2 * i], (uint32_t)(value >> HALF_BITS));
    }
    sums->length++;
}

static void add_variances(struct nested *variances, const struct site *site)
{
    bool has_any = false;
    for (int i = 0; i < COMMON_METRICS; i++)
        has_any |= site->metrics[i].variance > 0;
    if (!has_any)
        return;
    put_hash(variances->columns[0], site->hash);
    for (int i = 0; i < COMMON_METRICS; i++)
        put_double(variances->columns[1 + i], site->metrics[i].variance);
    variances->length++;
}

static void add_rare(struct nested *rare, const struct site *site)
{
    const struct estimate *metrics = site->metrics + COMMON_METRICS;
    size_t count = RARE_METRICS;
    while (count > 0 && metrics[count - 1].value == 0 && metrics[count - 1].variance == 0)
        count--;
    if (count == 0)
        return;
    put_hash(rare->columns[0], site->hash);
    put_length(rare->columns[1], count);
    put_length(rare->columns[2], count);
    for (size_t i = 0; i < count; i++) {
        put_integer(rare->columns[1], metrics[i].value);
        put_double(rare->columns[2], metrics[i].variance);
    }
    rare->length++;
}

static void put_sites(GByteArray *out, const GArray *sites, unsigned column_count,
                      void (*add)(struct nested *nested, const struct site *site))
{
    struct nested nested = nested_begin(column_count);
    for (guint i = 0; i < sites->len; i++)
        add(&nested, &g_array_index(sites, struct site, i));
    nested_end(&nested, out);
}

/* One entry for each byte of the weights, over the buckets in which that byte is not 0. */
static void add_histogram(struct nested *histograms, uint64_t site, bool is_hold,
                          const int64_t *weights)
{
    for (unsigned shift = 0; weights && shift < sizeof *weights * CHAR_BIT; shift += CHAR_BIT) {
        uint8_t bytes[HISTOGRAM_BUCKETS];
        unsigned first = HISTOGRAM_BUCKETS, end = 0;
        for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
            bytes[bucket] = (uint8_t)(MAX(weights[bucket], 0) >> shift);
            if (bytes[bucket]) {
                first = MIN(first, bucket - bucket % BUCKET_ALIGNMENT);
                end = bucket + 1;
            }
        }
        if (end == 0)
            continue;
        put_hash(histograms->columns[0], site);
        put_byte(histograms->columns[1], is_hold);
        put_byte(histograms->columns[2], shift);
        put_byte(histograms->columns[3], first);
        put_bytes(histograms->columns[4], bytes + first, end - first);
        histograms->length++;
    }
}

static void put_histograms(GByteArray *out, struct batch_names *names)
{
    const struct profile *profile = names->batch->profile;
    struct nested histograms = nested_begin(5);
    for (uint32_t i = 0; i < profile->locks->len; i++) {
        const struct profile_lock *lock = profile_lock_at(profile, i);
        uint64_t site = batch_names_site(names, &(struct row_key){.lock = i});
        add_histogram(&histograms, site, false, lock->wait.weights);
        add_histogram(&histograms, site, true, lock->hold.weights);
    }
    nested_end(&histograms, out);
}

void batch_sums_put(GByteArray *out, struct batch_names *names)
{
    g_autoptr(GArray) sites = sorted_sites(names);
    put_sites(out, sites, 1 + 2 * COMMON_METRICS, add_sums);
    put_sites(out, sites, 1 + COMMON_METRICS, add_variances);
    put_sites(out, sites, 3, add_rare);
    put_histograms(out, names);
}
