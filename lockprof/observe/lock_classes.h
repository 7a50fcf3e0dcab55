/* Decides which class of the profile each observed lock belongs to. */
#ifndef LOCKPROF_OBSERVE_LOCK_CLASSES_H
#define LOCKPROF_OBSERVE_LOCK_CLASSES_H

#include "lockprof/observe/naming.h"

/* Call it before class_of: functions that take turns at one lock are one class. */
void learn_classes(struct naming *naming, const struct ledger *ledger);

uint32_t class_of(struct naming *naming, const struct lock_ref *lock);

/* Whether the profile has this wait from the shim already. */
bool is_counted_by_shim(const struct naming *naming, const struct lock_ref *lock);

/* NULL unless it is a lock of glibc's that has a name. */
const struct known_name *glibc_lock_of(const struct lock_ref *lock);

/* A waiter's stack ends at its lock call; for a lock of glibc's, at the function that takes it. */
uint32_t waiter_stack(struct naming *naming, const struct lock_ref *lock);

#endif
