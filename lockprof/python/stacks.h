/* Puts Python's frames in their place among those of C, whichever source read them. */
#ifndef LOCKPROF_PYTHON_STACKS_H
#define LOCKPROF_PYTHON_STACKS_H

#include "lockprof/python/sources.h"
#include "shim/contract/segment_records.h"

#define PYTHON_UNREAD_NOTE                                                                      \
    "Its Python is not CPython 3.9 to 3.15, or could not be read, so only C frames are shown, " \
    "and its locks are not told apart."

struct python_call {
    struct profile_frame frame;
    bool is_entry; /* C code called it */
};

/* Its strings are kept in `strings`. */
struct profile_frame python_frame_of(struct sources *sources, const struct segment_code *code,
                                     GStringChunk *strings);

/*
 * `path` has a stack's C frames, from the root, and `calls` its Python frames, from the leaf.
 * Returns the whole stack, without the interpreter's frames between the two.
 */
uint32_t python_weave(struct profile *profile, const GArray *path, const struct python_call *calls,
                      size_t count, bool is_cut);

#endif
