/* Makes names readable in little room. Text must be clean (text.h); free results with g_free. */
#ifndef LOCKPROF_BASE_NAMES_H
#define LOCKPROF_BASE_NAMES_H

#include <stdbool.h>

/* Without return type, parameters and template arguments: "std::vector<>::push_back". */
char *name_shorten(const char *function);

/* The columns that `text` takes on a terminal. */
int name_width(const char *text);

/* At most `width` columns: what is too long loses its middle to "...". */
char *name_ellipsise(const char *text, int width);

/* The same, but it loses its end to "…", so that half a number is not read as a whole one. */
char *name_cut(const char *text, int width);

/* Ellipsised, then padded with spaces on the right to exactly `width` columns. */
char *name_pad(const char *text, int width);

/* At most `width` columns. Parts go whole: namespaces, the file, the class. Then it is ellipsised.
 */
char *name_squeeze(const char *name, int width);

/* Shortened, then squeezed. */
char *name_fit(const char *function, int width);

/*
 * Whether a function only wraps a lock operation, as std::mutex::lock, MutexLock::~MutexLock and
 * uv_mutex_init do. Its caller is the code that a reader wants to see.
 */
bool name_is_lock_plumbing(const char *function);

/* Whether it is plumbing that releases a lock, as sync.(*Mutex).Unlock is. */
bool name_is_lock_release(const char *function);

/* Whether its name says only that it waits, and not for what. */
bool name_is_wait(const char *function);

/* "function (file.c:12)", or without a line the function alone, as the name of a lock. */
char *site_name_of(const char *function, const char *file, unsigned line);

/* Whether a function is named as those that take a lock are. */
bool name_takes_lock(const char *function);

#endif
