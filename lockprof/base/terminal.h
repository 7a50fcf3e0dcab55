/* Colour and progress, which only a terminal gets. */
#ifndef LOCKPROF_BASE_TERMINAL_H
#define LOCKPROF_BASE_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Escape sequences; all are "" off a terminal, on a dumb one, and with NO_COLOR. */
struct palette {
    const char *bold, *dim, *red, *green, *yellow, *cyan, *reset;
};

const struct palette *terminal_palette(FILE *stream);

/*
 * Shows "what 42%" on standard error once the work has taken half a second; a `total` of 0 shows
 * no share. It is cheap to call often. Call progress_end before printing anything else.
 */
void progress_show(const char *what, size_t done, size_t total);
void progress_end(void);

/* The same while `out` is half written: silent if that is a terminal, or a pipe, as to a pager. */
void progress_show_writing(FILE *out, const char *what, size_t done, size_t total);

#endif
