/* Each stack that was seen, once, with what its innermost frames say about a sleep there. */
#ifndef LOCKPROF_OBSERVE_SEEN_STACK_H
#define LOCKPROF_OBSERVE_SEEN_STACK_H

#include "lockprof/observe/stack_walk.h"
#include "lockprof/profile/unknown_holders.h"

struct python_stack;

/* Any thread may read one, except for `primitive`, which later evidence may correct. */
struct seen_stack {
    const char *marker;         /* if set, it stands for no code, and is this name alone */
    enum unknown_holder reason; /* for NAME_UNKNOWN_HOLDER */
    bool is_whole;
    bool is_musl;
    bool may_pass_shim; /* it has a frame of the shim, or was lost before it left the C library */
    enum primitive primitive;
    const struct known_name *glibc_lock; /* of the library frames' locks the innermost, or NULL */
    const char *entry;                   /* the library function that was called, or "" */
    const struct code_file *entry_file;
    unsigned library_depth;            /* how many frames lie in the C library or the shim */
    uint64_t library_bytes;            /* how much of the stack they are known to take */
    const struct python_stack *python; /* or NULL. With it, there may be no other frames */
    unsigned depth;
    const struct call_site *frames[]; /* as in struct stack_walk */
};

extern const struct seen_stack wake_up_stack, ownerless_stack, uncaught_stack, absent_owner_stack,
    ended_owner_stack, forked_owner_stack;

GHashTable *seen_stacks_new(void);

/* Once the table is full, a new stack is cut to its innermost frames. */
struct seen_stack *seen_stacks_intern(GHashTable *stacks, const struct stack_walk *walk);

/* The same frames, which may be NULL, with those of Python. If the table is full, without. */
struct seen_stack *seen_stacks_add_python(GHashTable *stacks, struct seen_stack *plain,
                                          const struct python_stack *python);

#endif
