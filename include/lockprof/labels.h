/*
 * Lets a program name its locks and tag the work that a thread is doing. There is nothing to link:
 * without the shim every call does nothing.
 *
 * Strings are copied. One that is too long is cut, and ends in "...". Any thread may call these at
 * any time, but the first call in each source file uses dlsym, so it must not be in a signal
 * handler.
 */
#ifndef LOCKPROF_LABELS_H
#define LOCKPROF_LABELS_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the shim exports under this name. Use the functions below instead. */
struct lockprof_labels_v1 {
    void (*name_lock)(const volatile void *lock, const char *name);
    void (*set_label)(const char *key, const char *value);
    void (*set_trace_id)(const char *trace_id);
    void (*clear_labels)(void);
};

static inline const struct lockprof_labels_v1 *lockprof_labels_interface(void)
{
    static const struct lockprof_labels_v1 absent = {NULL, NULL, NULL, NULL};
    static const struct lockprof_labels_v1 *known;
    const struct lockprof_labels_v1 *found = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!found) {
        int saved_errno = errno;
        /* NULL is RTLD_DEFAULT, which strict C modes do not declare. */
        found = (const struct lockprof_labels_v1 *)dlsym(NULL, "lockprof_labels_v1");
        if (!found) {
            (void)dlerror();
            found = &absent;
        }
        __atomic_store_n(&known, found, __ATOMIC_RELAXED);
        errno = saved_errno;
    }
    return found;
}

/* Names a lock of any kind, in up to 63 bytes, once it is initialised. Equal names are one lock. */
static inline void lockprof_name_lock(const volatile void *lock, const char *name)
{
    const struct lockprof_labels_v1 *shim = lockprof_labels_interface();
    if (shim->name_lock)
        shim->name_lock(lock, name);
}

/*
 * Tags this thread's work from now on; a NULL value removes the key. A key has up to 31 bytes and a
 * value 63. A process has room for 254 distinct sets of labels, so use values that repeat.
 */
static inline void lockprof_set_label(const char *key, const char *value)
{
    const struct lockprof_labels_v1 *shim = lockprof_labels_interface();
    if (shim->set_label)
        shim->set_label(key, value);
}

/* An id of up to 55 bytes that is kept only with the slowest waits, so each may differ. */
static inline void lockprof_set_trace_id(const char *trace_id)
{
    const struct lockprof_labels_v1 *shim = lockprof_labels_interface();
    if (shim->set_trace_id)
        shim->set_trace_id(trace_id);
}

/* Removes this thread's labels and trace id. */
static inline void lockprof_clear_labels(void)
{
    const struct lockprof_labels_v1 *shim = lockprof_labels_interface();
    if (shim->clear_labels)
        shim->clear_labels();
}

#ifdef __cplusplus
}
#endif

#endif
