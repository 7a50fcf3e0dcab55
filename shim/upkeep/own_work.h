/*
 * Own work is a stretch of the shim's work off its fast path. This hides it from the host, keeps
 * nested calls from signal handlers out of it, and charges its time to the budget.
 */
#ifndef SHIM_UPKEEP_OWN_WORK_H
#define SHIM_UPKEEP_OWN_WORK_H

#include "shim/runtime/process.h"
#include "shim/upkeep/budget.h"

struct own_work {
    uint64_t began_ns;
    uint64_t float_state;
    int saved_errno;
};

/*
 * The guards of the shim are checked here and nowhere else: that no signal handler has interrupted
 * it, that the process is being profiled, and that the thread's state is of the present segment.
 */

/* Whether own work could begin, if need be by making a segment first. */
static inline bool own_work_may_come(void)
{
    return !self.is_busy && load_published(process) && process_phase() != PHASE_OFF;
}

/* For steps that are too light for own work: they use only integers, the clock and atomics. */
static inline bool own_work_is_at_hand(void)
{
    return !self.is_busy && process_phase() == PHASE_ACTIVE && thread_is_set_up();
}

/* The same, but it sets the thread up, and makes the segment, if that is all that is missing. */
bool own_work_set_up(void);

/* After a call has blocked: a signal handler may have forked, or another thread forbidden the
 * clock. */
static inline bool own_work_goes_on(uint64_t segment_id)
{
    return segment_id == process->segment_id && process_phase() == PHASE_ACTIVE;
}

/* The hiding alone, which needs no segment and is not charged. False in own work. */
bool own_work_shield(struct own_work *work);
void own_work_unshield(const struct own_work *work);

/*
 * False if this thread is in own work already, or the process is not being profiled: the caller
 * then only passes the host's call on. `began_ns` is the time if the caller has just read it, or 0.
 */
bool own_work_enter(struct own_work *work, uint64_t began_ns);

/* The same for work that is not worth a segment to a child that has none. */
static inline bool own_work_enter_if_active(struct own_work *work)
{
    return process_phase() == PHASE_ACTIVE && own_work_enter(work, 0);
}

/*
 * Steers now if that is due, and begins the work again. Steering makes a system call, at which a
 * busy machine is likely to switch threads, and that must not be taken for waiting.
 */
void own_work_steer_first(struct own_work *work);

/* Ends work that lies under a lock of the host's, or has only just begun. Returns the time. */
uint64_t own_work_leave_quickly(struct own_work *work, enum account account);

/* Ends any other work, steering if that is due. */
void own_work_leave(struct own_work *work, enum account account);

#endif
