/* The stretches of time that a profile covers. */
#include "lockprof/profile/profile.h"

void profile_add_span(struct profile *profile, struct span span)
{
    if (span.duration_ns <= 0 || span.start_ns < 0)
        return;
    GArray *spans = profile->spans;
    int64_t start_ns = span.start_ns, end_ns = span_end_ns(span);
    guint after = spans->len;
    while (after > 0 && g_array_index(spans, struct span, after - 1).start_ns > end_ns)
        after--;
    guint first = after;
    for (; first > 0; first--) {
        struct span touching = g_array_index(spans, struct span, first - 1);
        if (span_end_ns(touching) < start_ns)
            break;
        start_ns = MIN(start_ns, touching.start_ns);
        end_ns = MAX(end_ns, span_end_ns(touching));
    }
    g_array_remove_range(spans, first, after - first);
    struct span joined = {start_ns, end_ns - start_ns};
    g_array_insert_val(spans, first, joined);
}

int64_t profile_duration_ns(const struct profile *profile)
{
    int64_t total_ns = 0;
    for (guint i = 0; i < profile->spans->len; i++)
        total_ns += g_array_index(profile->spans, struct span, i).duration_ns;
    return total_ns;
}
