#include "lockprof/symbols/intervals.h"

#include "lockprof/profile/order.h"

GArray *intervals_new(void)
{
    return g_array_new(false, false, sizeof(struct interval));
}

void intervals_add(GArray *intervals, uint64_t low, uint64_t high, uint64_t value)
{
    struct interval interval = {.low = low, .high = high, .value = value};
    if (low < high)
        g_array_append_val(intervals, interval);
}

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return ORDER_OF(a->low, b->low) ?: ORDER_OF(b->value, a->value);
}

void intervals_sort(GArray *intervals)
{
    g_array_sort(intervals, compare_intervals);
    uint64_t reach = 0;
    for (guint i = 0; i < intervals->len; i++) {
        struct interval *interval = &g_array_index(intervals, struct interval, i);
        interval->reach = reach = MAX(reach, interval->high);
    }
}

const struct interval *intervals_find(const GArray *intervals, uint64_t address)
{
    const struct interval *all = (const struct interval *)intervals->data;
    size_t low = 0, high = intervals->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low > 0 && all[low - 1].reach > address; low--)
        if (all[low - 1].high > address)
            return &all[low - 1];
    return NULL;
}
