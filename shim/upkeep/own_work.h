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

/* Whether this thread could begin own work now, with no segment still to be made. */
static inline bool own_work_is_at_hand(void)
{
    return !self.is_busy && process_phase() == PHASE_ACTIVE;
}

/* The hiding alone, for start-up. */
void own_work_shield(struct own_work *work);
void own_work_unshield(const struct own_work *work);

/*
 * False if this thread is in own work already, or the process is not being profiled: the caller
 * then only passes the host's call on. `began_ns` is the time if the caller has just read it, or 0.
 */
bool own_work_enter(struct own_work *work, uint64_t began_ns);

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
