#include "lockprof/analysis/sleep_name.h"

#include "lockprof/analysis/known_frames.h"
#include "lockprof/base/names.h"
#include "lockprof/profile/frame_kinds.h"
#include "lockprof/profile/own_code.h"

/*
 * Without symbols a wrapper cannot be told from its caller, and one wrapper may serve both locks
 * and idleness. So such a class goes by several frames: a condition usually has fewer wrappers.
 */
static size_t unnamed_frames(enum lock_kind kind)
{
    return kind == LOCK_CONDITION ? 2 : 3;
}

/* A library's inner functions have no names, but the one that was called has. */
static bool is_inside_wrapper(const struct profile_frame *const *frames, size_t count, size_t at)
{
    size_t named = at;
    while (named < count && frame_is_unnamed(frames[named]))
        named++;
    return named < count && frame_is_plumbing(frames[named]) &&
           (named == at || (frame_is_in_library(frames[at]) &&
                            strcmp(frames[named]->module, frames[at]->module) == 0));
}

/* What a library calls, as the C library calls a thread's function, is not told apart by that. */
static bool needs_caller(const struct profile_frame *frame, const struct profile_frame *caller)
{
    return frame_is_unnamed(frame) &&
           (!frame_is_in_library(caller) || strcmp(frame->module, caller->module) == 0);
}

/* The innermost known frame, or `count`. */
static size_t find_known(const struct profile_frame *const *frames, size_t count)
{
    size_t at = 0;
    while (at < count && !known_sleep_of(frames[at]))
        at = frame_is_python_work(frames[at]) ? count : at + 1;
    return at;
}

struct sleep_naming sleep_naming_of(const struct profile_frame *const *frames, size_t count,
                                    enum lock_kind kind)
{
    /* What a known function calls in order to sleep, others call too. */
    size_t known = find_known(frames, count), first = known < count ? known : 0;
    while (first < count && is_inside_wrapper(frames, count, first))
        first++;
    if (first == count)
        first = known < count ? known : count - 1;
    size_t end = first + 1;
    while (end < count && end - first < unnamed_frames(kind) &&
           needs_caller(frames[end - 1], frames[end]))
        end++;
    return (struct sleep_naming){first, end - first, first == known};
}
