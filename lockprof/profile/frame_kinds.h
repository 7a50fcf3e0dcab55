/* A frame, and what sort of code it is in. */
#ifndef LOCKPROF_PROFILE_FRAME_KINDS_H
#define LOCKPROF_PROFILE_FRAME_KINDS_H

#include <stdbool.h>
#include <stdint.h>

struct profile_frame {
    const char *function; /* demangled; "module+0x1f" without a symbol */
    const char *file;     /* "" if unknown */
    const char *module;   /* its file name, "" if unknown */
    uint32_t line;
};

bool frame_is_python(const struct profile_frame *frame);

/* Python code of the program or of a package, and not of the standard library. */
bool frame_is_python_work(const struct profile_frame *frame);

/* Whether it is only ever on the way to a lock, or inside an interpreter. */
bool frame_is_plumbing(const struct profile_frame *frame);

#endif
