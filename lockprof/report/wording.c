#include "lockprof/report/wording.h"

#include "lockprof/base/known_names.h"
#include "lockprof/base/names.h"
#include "lockprof/base/path.h"
#include "lockprof/profile/frame_kinds.h"
#include "lockprof/profile/uncertainty.h"

enum {
    PLACE_COLUMNS = 36,
    THREAD_COLUMNS = 24,
};

struct human duration_of(struct estimate estimate)
{
    return human_estimate(human_duration, (double)estimate.value, estimate_error(estimate));
}

struct human count_of(struct estimate estimate)
{
    return human_estimate(human_count, (double)estimate.value, estimate_error(estimate));
}

struct human error_of(struct estimate estimate)
{
    return human_error((double)estimate.value, estimate_error(estimate));
}

struct human share_of(struct estimate part, struct estimate whole)
{
    return human_share((double)part.value, (double)whole.value);
}

struct human hold_of(const struct profile_lock *lock, const struct estimate *metrics)
{
    enum hold_quality quality = uncertainty_of_hold(lock, metrics);
    if (quality == HOLD_SOUND)
        return duration_of(metrics[METRIC_HOLD_NS]);
    struct human hold;
    g_snprintf(hold.text, sizeof hold.text, quality == HOLD_ROUGH ? "%s (rough)" : "at least %s",
               human_duration((double)metrics[METRIC_HOLD_NS].value).text);
    return hold;
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

char *lock_text(const struct profile *profile, uint32_t lock, int width)
{
    return name_squeeze(profile_lock_at(profile, lock)->name, width);
}

char *thread_text(const struct profile *profile, uint32_t thread)
{
    const struct profile_thread *known = profile_thread_at(profile, thread);
    g_autofree char *name = name_ellipsise(known->name, THREAD_COLUMNS);
    if (known->tid == 0)
        return g_strdup(name[0] ? name : NAME_UNKNOWN);
    return name[0] ? g_strdup_printf("%s (%d)", name, known->tid)
                   : g_strdup_printf("thread %d", known->tid);
}

char *place_text(const struct profile_frame *frame)
{
    if (!frame->file[0])
        return g_strdup("");
    g_autofree char *file = name_ellipsise(file_name_of(frame->file), PLACE_COLUMNS);
    return frame->line ? g_strdup_printf("%s:%u", file, frame->line) : g_strdup(file);
}

char *frame_text(const struct profile_frame *frame, int width)
{
    if (!frame)
        return g_strdup(NAME_UNKNOWN);
    g_autofree char *place = place_text(frame);
    int rest = width - name_width(place) - (int)strlen(" ()");
    if (!place[0] || rest < width / 3)
        return name_fit(frame->function, width);
    g_autofree char *function = name_fit(frame->function, rest);
    return g_strdup_printf("%s (%s)", function, place);
}

char *group_text(const struct profile_lock *lock)
{
    static const char *const groups[GROUP_COUNT] = {"counted as a lock", "neither a lock nor idle",
                                                    "idle"};
    return g_strconcat(groups[lock->group], lock->reason[0] ? ": " : "", lock->reason, NULL);
}

bool is_scaffolding(const struct profile_frame *frame)
{
    const char *function = frame->function;
    return strcmp(function, "_start") == 0 || known_name(KNOWN_THREAD_START, function, "") ||
           frame_is_plumbing(frame);
}
