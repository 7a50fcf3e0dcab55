/* Makes foreign bytes safe to show. */
#ifndef LOCKPROF_BASE_TEXT_H
#define LOCKPROF_BASE_TEXT_H

#include <stdbool.h>

/*
 * A copy in which invalid UTF-8, control characters and marks that reorder or break lines are
 * spelt out as \xNN or \uNNNN. Cleaning clean text changes nothing. Free it with g_free.
 */
char *text_clean(const char *text);

/* The same for a command line: a break or tab, with the white space around it, becomes a space. */
char *text_clean_line(const char *text);

/* True for printable ASCII, which needs no cleaning. */
bool text_is_plain(const char *text);

#endif
