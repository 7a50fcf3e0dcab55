/* Errors travel as GError. A message is one line: the thing, the cause, and what to do next. */
#ifndef LOCKPROF_BASE_ERROR_H
#define LOCKPROF_BASE_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* Sets *error, if it is wanted, and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
