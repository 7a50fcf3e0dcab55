#include "lockprof/analysis/known_frames.h"

#include "lockprof/base/names.h"
#include "lockprof/profile/frame_kinds.h"

/* Further out, a known function is running a callback rather than sleeping. Inlined ones count. */
#define FRAMES_FROM_LEAF 16

static const struct known_name *known_frame(enum knowledge kind, const struct profile_frame *frame)
{
    g_autofree char *name = name_shorten(frame->function);
    return known_name(kind, name, frame->module ?: "");
}

const struct known_name *known_sleep_of(const struct profile_frame *frame)
{
    return known_frame(KNOWN_SLEEP, frame);
}

const struct known_name *known_sleep_of_lock(const struct profile_lock *lock)
{
    bool is_gil = lock->kind == LOCK_CONDITION && known_name(KNOWN_GIL_HOME, lock->name, "");
    return is_gil ? known_name(KNOWN_SLEEP, "take_gil", "") : NULL;
}

static const struct known_name *remembered(enum knowledge kind, struct profile_frame *frame,
                                           GHashTable *answers)
{
    void *known = NULL;
    if (answers && g_hash_table_lookup_extended(answers, frame, NULL, &known))
        return known;
    known = (void *)known_frame(kind, frame);
    if (answers)
        g_hash_table_insert(answers, frame, known);
    return known;
}

static const struct known_name *innermost(enum knowledge kind, const struct profile *profile,
                                          uint32_t stack, GHashTable *answers)
{
    const struct profile_stack *frames = profile_stack_at(profile, stack);
    const struct known_name *known = NULL, *primitive = NULL;
    for (uint32_t i = 0, most = FRAMES_FROM_LEAF; !known && i < MIN(frames->depth, most); i++) {
        struct profile_frame *frame =
            profile_frame_at(profile, frames->frames[frames->depth - 1 - i]);
        /* What is further out only runs it. */
        if (frame_is_python_work(frame))
            break;
        known = remembered(kind, frame, answers);
        most += frame_is_python(frame) || (known && known->is_primitive) || primitive;
        /* Python's library builds its events and queues from the interpreter's locks. */
        if (frame_is_python(frame))
            primitive = NULL;
        else if (known && known->is_primitive)
            primitive = g_steal_pointer(&known);
    }
    return known ?: primitive;
}

const struct known_name *known_sleep_in(const struct profile *profile, uint32_t stack,
                                        GHashTable *answers)
{
    return innermost(KNOWN_SLEEP, profile, stack, answers);
}

const char *known_remedy(const struct profile *profile, const struct row_key *waiter)
{
    const struct profile_lock *lock = profile_lock_at(profile, waiter->lock);
    if (!lock_kind_may_be_idle(lock->kind))
        return NULL;
    const struct known_name *sleep =
        known_sleep_in(profile, waiter->stack, NULL) ?: known_sleep_of_lock(lock);
    if (sleep && sleep->remedy)
        return sleep->remedy;
    const struct known_name *caller = innermost(KNOWN_CALLER, profile, waiter->stack, NULL);
    return caller && caller->value == (int)lock->kind ? caller->remedy : NULL;
}
