/* A text report being written, and the ways to put things on it. */
#ifndef LOCKPROF_REPORT_PAGE_H
#define LOCKPROF_REPORT_PAGE_H

#include "lockprof/analysis/behaviour.h"
#include "lockprof/analysis/findings.h"
#include "lockprof/base/names.h"
#include "lockprof/base/terminal.h"
#include "lockprof/profile/summary.h"
#include "lockprof/report/report.h"

enum {
    PAGE_COLUMNS = 100,
    MOST_BREVITY = 2,
};

struct page {
    FILE *out;
    const struct profile *profile;
    const struct summary *summary;
    const struct palette *palette;
    const struct report_options *options;
    const char *margin; /* starts every line */
    const struct findings *findings;
    unsigned brevity; /* 0 to MOST_BREVITY: how much gives way to fit a screen */
};

/* Text in one colour, broken at spaces but not at tabs; later lines start at `indent`. */
void page_say(const struct page *page, const char *colour, int indent, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The same for one of sentences.h, which it frees. NULL says nothing. */
void page_tell(const struct page *page, const char *colour, int indent, char *sentence);

/* --top, or else `usual`, but no more than the list has. */
guint page_limit(const struct page *page, const GArray *list, guint usual);

/* --top, or else `usual` less what the page's brevity takes, which leaves at least 1. */
guint page_allowance(const struct page *page, guint usual);

void page_say_omitted(const struct page *page, const GArray *list, guint shown, const char *things);

/*
 * A table whose first column is a name, and whose others are each as wide as their widest cell.
 * A row of one cell is a remark on the row above.
 */
GPtrArray *table_new(void);
void table_add(GPtrArray *table, const char *name, ...) G_GNUC_NULL_TERMINATED;

/* The first row is the heading. Empty columns vanish. With `ends_in_text` the last is a name. */
void table_write(const struct page *page, const GPtrArray *table, bool ends_in_text);

#endif
