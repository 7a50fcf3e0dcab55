/* Finds the process that holds the lock of a file, or a System V semaphore. */
#ifndef LOCKPROF_OBSERVE_OTHER_HOLDERS_H
#define LOCKPROF_OBSERVE_OTHER_HOLDERS_H

#include "lockprof/observe/subject.h"

struct other_holders;

struct other_holders *other_holders_new(void);
void other_holders_free(struct other_holders *holders);

/* Its stack is only the name of the process, which lasts as long as `holders`. */
void find_other_holder(struct other_holders *holders, const struct subject *subject,
                       const struct look *waiter, struct holder *holder);

#endif
