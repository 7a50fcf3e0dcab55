/* All that lockprof knows by name: one table, and one way to look in it. */
#ifndef LOCKPROF_BASE_KNOWN_NAMES_H
#define LOCKPROF_BASE_KNOWN_NAMES_H

#include "shim/contract/vocabulary.h"

#include <stdbool.h>

/* The modules of Python's frames. The last is followed by a path, such as "logging/__init__.py". */
#define MODULE_PYTHON_PROGRAM "[python]"
#define MODULE_PYTHON_PACKAGE "[python-package]"
#define NAME_GIL "GIL"
#define NAME_RUNTIME_MUTEX \
    "Python's runtime mutex" /* the GIL's, which even a build without one has */
#define MODULE_PYTHON_LIBRARY "python:"

/* What an entry says of a function, or of a whole module. */
enum knowledge {
    KNOWN_SLEEP,   /* threads sleep under it; `value` is the enum wait_group of that */
    KNOWN_CALLER,  /* it hints at what a sleep of the enum lock_kind in `value` is for */
    KNOWN_GO_WAIT, /* a leaf of Go's block profile that is no lock */
    KNOWN_WRAPPER, /* with a `value`, it is only ever on the way to a lock; without, it is not */
    KNOWN_THREAD_START, /* it says nothing of a thread's work */
    KNOWN_PRIMITIVE,    /* the C library sleeps in it; `value` is an enum primitive */
    KNOWN_GLIBC_LOCK,   /* it takes a lock of glibc's own; with a `value`, one that has an owner */
    KNOWN_INTERPRETER,  /* the frames of the code that it runs are not seen */
    KNOWN_PYTHON_INSIDES, /* of the interpreter or its standard library */
    KNOWN_IO_CALL,
    KNOWN_WORK_CALL, /* a thread waits in it for new work, never for a reply */
    KNOWN_SLEEP_CALL,
    KNOWN_POLL_CALL,
    KNOWN_BUSY_HANDLER,   /* it sleeps only while a SQLite database is locked */
    KNOWN_KERNEL_LOCK,    /* a thread that sleeps in this function of the kernel waits for `what` */
    KNOWN_KERNEL_SLEEP,   /* the kernel sleeps in it for calls like the one numbered `value` */
    KNOWN_ACQUISITION,    /* a wrapper that takes a lock, in the enum lock_mode of `value` */
    KNOWN_GIL_HOME,       /* a variable that holds Python's GIL */
    KNOWN_SYSTEM_MODULE,  /* `value` is an enum code_role */
    KNOWN_RUNTIME_MODULE, /* it calls the program when a thread starts */
    KNOWN_BLIND_SPOT,     /* some of its waits cannot be seen; `what` is a note that says so. */
    /* With a `value`, it is a runtime whose own locks are not the program's. */
    KNOWLEDGE_COUNT
};

enum primitive {
    PRIMITIVE_INLINE_FUTEX, /* or none that is known */
    PRIMITIVE_GLIBC,
    PRIMITIVE_JOIN,
    PRIMITIVE_SYSCALL,
    PRIMITIVE_MUTEX,
    PRIMITIVE_READ_LOCK,
    PRIMITIVE_WRITE_LOCK,
    PRIMITIVE_CONDITION,
    PRIMITIVE_SEMAPHORE,
    PRIMITIVE_BARRIER,
};

enum code_role {
    ROLE_OTHER,
    ROLE_LIBC,
    ROLE_LOADER,
    ROLE_SHIM,
    ROLE_KERNEL, /* the vDSO */
};

/* Patterns are parted by spaces, and are those of fnmatch. NULL fits all. */
struct known_name {
    const char *functions; /* without leading underscores, parameters and template arguments */
    int value;
    const char *what;    /* "a Rust Mutex" */
    const char *remedy;  /* what usually helps */
    const char *modules; /* needed unless the names alone tell the runtime */
    bool is_primitive;   /* a library may have built something else from it */
};

/*
 * The first entry that fits, or NULL. `function` is a symbol, or has been through name_shorten.
 * `module` is a file's name. Either is "" where it is not known.
 */
const struct known_name *known_name(enum knowledge kind, const char *function, const char *module);

/* The entry's `value`, or 0 without one. */
int known_value(enum knowledge kind, const char *function, const char *module);

#endif
