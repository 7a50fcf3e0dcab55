/* Which of Python's locks a stack waits for or holds. `calls` are innermost first. */
#ifndef LOCKPROF_PYTHON_LOCKS_H
#define LOCKPROF_PYTHON_LOCKS_H

#include "lockprof/python/stacks.h"

/* NULL if it waits for anything else, such as an event or a queue. Free it with g_free. */
char *python_wanted_lock(struct sources *sources, const struct python_call *calls, size_t count);

/* The same for a stack of a profile. */
char *python_lock_of_stack(struct sources *sources, const struct profile *profile, uint32_t stack);

/* A list of names. Free it with g_ptr_array_unref. */
GPtrArray *python_held_locks(struct sources *sources, const struct python_call *calls,
                             size_t count);

/* The name of a sleep that is no lock's, or NULL if the stack has no Python. Free it with g_free.
 */
char *python_sleep_name(const struct profile *profile, uint32_t stack);

/* The name of a global, which is another if it is a part of the GIL. */
const char *python_global_name(const char *name, enum lock_kind kind);

#endif
