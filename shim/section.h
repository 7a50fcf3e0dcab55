/*
 * A section is a stretch of the shim's own work. It hides that work from the host, keeps nested
 * calls from signal handlers out of it, and charges its time to the budget.
 */
#ifndef SHIM_SECTION_H
#define SHIM_SECTION_H

#include "shim/budget.h"
#include "shim/process.h"

struct section {
    uint64_t began_ns;
    uint64_t float_state;
    int saved_errno;
};

/* Whether this thread could enter a section now, with no segment still to be made. */
static inline bool section_is_at_hand(void)
{
    return !self.is_busy && process_phase() == PHASE_ACTIVE;
}

/* The hiding alone, for start-up. */
void section_shield(struct section *section);
void section_unshield(const struct section *section);

/*
 * False if this thread is in a section already, or the process is not being profiled: the caller
 * then only passes the host's call on. `began_ns` is the time if the caller has just read it, or 0.
 */
bool section_enter(struct section *section, uint64_t began_ns);

/*
 * Steers now if that is due, and begins the section again. Steering makes a system call, at which a
 * busy machine is likely to switch threads, and that must not be taken for waiting.
 */
void section_steer_first(struct section *section);

/* Ends a section that lies under a lock of the host's, or has only just begun. Returns the time. */
uint64_t section_leave_quickly(struct section *section, enum account account);

/* Ends any other section, steering if that is due. */
void section_leave(struct section *section, enum account account);

#endif
