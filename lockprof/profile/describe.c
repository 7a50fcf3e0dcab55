#include "lockprof/profile/describe.h"

#include "lockprof/base/names.h"
#include "lockprof/profile/frame_kinds.h"

const struct profile_frame *stack_frame_at(const struct profile *profile, uint32_t stack,
                                           uint32_t depth)
{
    return depth ? profile_frame_at(profile, profile_stack_at(profile, stack)->frames[depth - 1])
                 : NULL;
}

uint32_t stack_site_depth(const struct profile *profile, uint32_t stack)
{
    const struct profile_stack *frames = profile_stack_at(profile, stack);
    /* A thread of Python's library has none of the program's code. */
    uint32_t library_depth = 0;
    for (uint32_t depth = frames->depth; depth > 0; depth--) {
        const struct profile_frame *frame = profile_frame_at(profile, frames->frames[depth - 1]);
        if (!profile_frame_is_plumbing(profile, frames->frames[depth - 1]))
            return library_depth && !frame_is_python(frame) ? library_depth : depth;
        if (!library_depth && frame_is_python(frame) &&
            !g_str_has_suffix(frame->module, ":threading.py"))
            library_depth = depth;
    }
    return library_depth ?: frames->depth;
}

const struct profile_frame *stack_site(const struct profile *profile, uint32_t stack)
{
    return stack_frame_at(profile, stack, stack_site_depth(profile, stack));
}

bool frame_is_marker(const struct profile_frame *frame)
{
    static const char *const markers[] = {
        NAME_OTHER,          NAME_WAKE_UP,     NAME_UNKNOWN, NAME_TRUNCATED,
        NAME_UNKNOWN_HOLDER, NAME_NOT_SAMPLED, NULL};
    return frame->line == 0 && frame->function[0] == '[' &&
           g_strv_contains(markers, frame->function);
}

bool stack_is_marker(const struct profile *profile, uint32_t stack)
{
    const struct profile_stack *frames = profile_stack_at(profile, stack);
    /* An unknown holder has its reason for a caller. */
    return (frames->depth == 1 || frames->depth == 2) &&
           frame_is_marker(profile_frame_at(profile, frames->frames[frames->depth - 1]));
}

bool frame_is_real_work(const struct profile_frame *frame)
{
    return frame && !frame_is_marker(frame) && !frame_is_plumbing(frame);
}

const char *stack_leaf_name(const struct profile *profile, uint32_t stack)
{
    const struct profile_stack *frames = profile_stack_at(profile, stack);
    return frames->depth ? profile_frame_at(profile, frames->frames[frames->depth - 1])->function
                         : "";
}

int64_t histogram_percentile_ns(const struct histogram *histogram, double share)
{
    if (!histogram->weights)
        return 0;
    double total = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        total += (double)histogram->weights[i];
    if (total <= 0)
        return 0;

    double rest = total * share;
    unsigned bucket = 0;
    while (bucket + 1 < HISTOGRAM_BUCKETS &&
           (histogram->weights[bucket] == 0 || rest > (double)histogram->weights[bucket]))
        rest -= (double)histogram->weights[bucket++];

    /* Values are taken as even within their bucket, which ends early at the longest one seen. */
    double start_ns = (double)histogram_bucket_start_ns(bucket);
    double end_ns = (double)histogram_bucket_start_ns(bucket + 1);
    if (histogram->longest_ns > 0) {
        end_ns = MIN(end_ns, (double)histogram->longest_ns);
        start_ns = MIN(start_ns, end_ns);
    }
    double within = rest / (double)MAX(histogram->weights[bucket], 1);
    return (int64_t)(start_ns + (end_ns - start_ns) * MIN(within, 1));
}

static double percent_of_budget(const struct profile *profile, int64_t cost_ns)
{
    int64_t budget_ns = profile->cost.budget_ns;
    return budget_ns > 0 ? 100 * (double)cost_ns / (double)budget_ns : 0;
}

double profile_overhead_pct(const struct profile *profile)
{
    return percent_of_budget(profile, profile->cost.overhead_ns);
}

double profile_fast_path_pct(const struct profile *profile)
{
    return percent_of_budget(profile, profile->cost.fast_path_ns);
}

const char *lock_kind_name(enum lock_kind kind)
{
    return kind_meaning(kind)->name;
}

const char *wait_group_name(enum wait_group group)
{
    static const char *const names[GROUP_COUNT] = {"lock", "other", "idle"};
    return names[group];
}

const char *lock_mode_name(enum lock_mode mode)
{
    static const char *const names[LOCK_MODE_COUNT] = {"exclusive", "read", "write"};
    return names[mode];
}

const char *metric_name(enum metric metric)
{
    return metric_meaning(metric)->name;
}

bool metric_is_unknown(const struct profile *profile, const struct estimate *metrics,
                       enum metric metric)
{
    return metrics[metric].value == 0 && !covers_metric(profile->coverage, metric);
}

char *label_name(struct profile_label label)
{
    if (!label.key[0] && !label.value[0])
        return g_strdup("[unlabelled]");
    if (strcmp(label.key, NAME_OTHER) == 0)
        return g_strdup(NAME_OTHER);
    return g_strconcat(label.key, "=", label.value, NULL);
}

char *labels_text(const struct profile *profile, uint32_t labels)
{
    const struct profile_labels *set = profile_labels_at(profile, labels);
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < set->count; i++) {
        g_autofree char *name = label_name(set->pairs[i]);
        g_string_append_printf(text, "%s%s", i ? " " : "", name);
    }
    return g_string_free(text, FALSE);
}
