/* What sort of code a frame is in. */
#ifndef LOCKPROF_PROFILE_FRAME_KINDS_H
#define LOCKPROF_PROFILE_FRAME_KINDS_H

#include "lockprof/profile/profile.h"

bool frame_is_python(const struct profile_frame *frame);

/* Python code of the program or of a package, and not of the standard library. */
bool frame_is_python_work(const struct profile_frame *frame);

/* Whether it is only ever on the way to a lock, or inside an interpreter. */
bool frame_is_plumbing(const struct profile_frame *frame);

#endif
