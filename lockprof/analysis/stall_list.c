#include "lockprof/analysis/stall_list.h"

#include "lockprof/base/index.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/order.h"
#include "lockprof/profile/own_code.h"

/* Reads of one process meet, but for the rounding of clocks. */
#define SEAM_NS 5000000

const struct profile_frame *stall_holder_site(const struct profile *profile,
                                              const struct profile_stall *stall)
{
    const struct profile_frame *site = stack_shown_site(profile, stall->holder.stack);
    if (site && stall->is_observed)
        site = stack_program_frame(profile, stall->holder.stack) ?: site;
    return site && !frame_is_marker(site) ? site : NULL;
}

static int longest_first(const void *left, const void *right)
{
    const struct stall_source *a = left, *b = right;
    return ORDER_OF(b->longest->span.duration_ns, a->longest->span.duration_ns);
}

static GArray *sources_of(const struct profile *profile, const GPtrArray *stalls)
{
    struct keyed_source {
        struct {
            const char *function;
            uint64_t lock;
        } key;
        struct stall_source source;
    };
    g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(struct keyed_source));
    struct index index = {0};
    for (guint i = 0; i < stalls->len; i++) {
        const struct profile_stall *stall = stalls->pdata[i];
        const struct profile_frame *holder = stall_holder_site(profile, stall);
        struct keyed_source wanted = {.key = {holder ? holder->function : NULL, stall->lock}};
        struct stall_source *source =
            &((struct keyed_source *)index_entry(&index, sums, &wanted.key, sizeof wanted.key))
                 ->source;
        if (!source->longest || stall->span.duration_ns > source->longest->span.duration_ns)
            *source = (struct stall_source){stall->lock, holder, source->count, stall};
        source->count++;
    }
    index_clear(&index);
    GArray *sources = g_array_sized_new(FALSE, FALSE, sizeof(struct stall_source), sums->len);
    for (guint i = 0; i < sums->len; i++)
        g_array_append_val(sources, g_array_index(sums, struct keyed_source, i).source);
    g_array_sort(sources, longest_first);
    return sources;
}

struct stall_list stall_list_of(const struct profile *profile)
{
    struct stall_list list = {.stalls = g_ptr_array_new()};
    for (guint i = 0; i < profile->stalls->len; i++)
        if (profile_is_lock(profile, profile_stall_at(profile, i)->lock))
            g_ptr_array_add(list.stalls, profile_stall_at(profile, i));
    for (guint i = 0; i < profile->locks->len; i++) {
        if (!profile_is_lock(profile, i))
            continue;
        add_to(&list.dropped, profile_lock_at(profile, i)->dropped_stalls);
        list.dropped_until_ns =
            MAX(list.dropped_until_ns, profile_lock_at(profile, i)->stalls_dropped_until_ns);
    }
    list.sources = sources_of(profile, list.stalls);
    return list;
}

void stall_list_clear(struct stall_list *list)
{
    g_ptr_array_unref(list->stalls);
    g_array_unref(list->sources);
}

struct span profile_extent(const struct profile *profile)
{
    const GArray *spans = profile->spans;
    if (spans->len == 0)
        return (struct span){0};
    int64_t start_ns = g_array_index(spans, struct span, 0).start_ns;
    return (struct span){start_ns,
                         span_end_ns(g_array_index(spans, struct span, spans->len - 1)) - start_ns};
}

static bool is_covered(const struct profile *profile, int64_t from_ns, int64_t until_ns)
{
    bool has_begun = false;
    for (guint i = 0; i < profile->spans->len; i++) {
        struct span span = g_array_index(profile->spans, struct span, i);
        if (span.start_ns - SEAM_NS <= from_ns && from_ns <= span_end_ns(span)) {
            from_ns = span_end_ns(span);
            has_begun = true;
        }
    }
    return has_begun && from_ns >= until_ns - SEAM_NS;
}

enum log_gap stall_log_gap(const struct profile *profile, const struct stall_list *list,
                           struct span period)
{
    struct span extent = profile_extent(profile);
    int64_t from_ns = period.start_ns ?: extent.start_ns;
    int64_t until_ns = span_end_ns(period) == INT64_MAX ? span_end_ns(extent) : span_end_ns(period);
    bool is_open = !period.start_ns && span_end_ns(period) == INT64_MAX;
    if (profile->stall_threshold_ns <= 0)
        return LOG_NOT_KEPT;
    if (profile->filter[0])
        return LOG_FILTERED;
    if (!is_open && (until_ns < from_ns || !is_covered(profile, from_ns, until_ns)))
        return LOG_OUTSIDE_PROFILE;
    return list->dropped && list->dropped_until_ns >= from_ns ? LOG_DROPPED : LOG_WHOLE;
}
