/* What is kept of a command's output, however long: its last lines, and the work that it reports.
 */
#ifndef LOCKPROF_COMPARE_PRINTOUT_H
#define LOCKPROF_COMPARE_PRINTOUT_H

#include <glib.h>
#include <stdio.h>

enum {
    PRINTOUT_STREAMS = 2 /* standard output and standard error */
};

enum figure {
    FIGURE_WORK,
    FIGURE_LATENCY,
    FIGURE_COUNT
};

struct printout {
    const GRegex *patterns[FIGURE_COUNT]; /* or NULL */
    char *texts[FIGURE_COUNT]; /* the last match of each: its first group if it has one; or NULL */
    GQueue last_lines;
    GString *unfinished[PRINTOUT_STREAMS];
};

const char *printout_option(enum figure figure);

/* NULL, with an error, if `text` is no regular expression. */
GRegex *printout_pattern(enum figure figure, const char *text, GError **error);

/* `patterns` may be NULL. */
void printout_init(struct printout *printout, const GRegex *const *patterns);
void printout_clear(struct printout *printout);

void printout_add(struct printout *printout, int stream, const char *bytes, size_t size);

/* Counts what follows the last line break as a line. */
void printout_end(struct printout *printout);

/* Its text as a number, which may be grouped as in "1,200,000"; 0 unless it is a positive one.
 */
double printout_figure(const struct printout *printout, enum figure figure);

void printout_write_last_lines(FILE *out, const struct printout *printout);

#endif
