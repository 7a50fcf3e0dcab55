/*
 * Names a lock that the kernel keeps, as all processes would. No file is ever opened: to close it
 * would drop the host's locks on it. These leave errno alone, and are false if they cannot tell.
 */
#ifndef SHIM_SYSTEM_LOCK_PLACES_H
#define SHIM_SYSTEM_LOCK_PLACES_H

#include "shim/sharing/places.h"

/* flock and fcntl do not exclude each other, so they are two locks of one name. */
bool place_of_file(int fd, bool is_flock, struct shared_place *place);

bool place_of_semaphore(int set, unsigned number, struct shared_place *place);

#endif
