/*
 * Finds functions in the libraries that were loaded after the shim. dlsym will not do: it clears a
 * pending dlerror, and before glibc 2.34 it allocates, so that it would call back into an allocator
 * that is taking its first lock. These read the libraries' symbol tables, and need glibc's loader.
 */
#ifndef SHIM_BASE_DEFINITIONS_H
#define SHIM_BASE_DEFINITIONS_H

#include <stdbool.h>

/* What a call would reach without the shim, or NULL. */
void *definition_after_shim(const char *name);

/* In any library that was loaded at the start, or the program. */
void *definition_anywhere(const char *name);

/* The C library's own, whoever stands in front of it. */
void *definition_in_glibc(const char *name);

/* Whether a function is the C library's own, rather than a sanitizer's or another interposer's. */
bool definition_is_glibcs(const void *function);

#endif
