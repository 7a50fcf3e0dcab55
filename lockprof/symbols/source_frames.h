/* What DWARF says of one instruction: its function, the calls inlined there, files and lines. */
#ifndef LOCKPROF_SYMBOLS_SOURCE_FRAMES_H
#define LOCKPROF_SYMBOLS_SOURCE_FRAMES_H

#include "lockprof/profile/profile.h"
#include "lockprof/symbols/debug_info.h"

/*
 * `frames` holds one struct profile_frame, for the real function. This fills in what that lacks and
 * appends the inlined ones. Strings go into `strings`.
 */
void add_source_frames(struct debug_info *info, uint64_t address, GArray *frames,
                       GStringChunk *strings);

#endif
