/* A text report being written, and the ways to put things on it. */
#ifndef LOCKPROF_REPORT_PAGE_H
#define LOCKPROF_REPORT_PAGE_H

#include "lockprof/base/names.h"
#include "lockprof/base/terminal.h"
#include "lockprof/base/units.h"
#include "lockprof/report/report.h"
#include "lockprof/report/views.h"

enum {
    PAGE_COLUMNS = 100
};

struct page {
    FILE *out;
    const struct profile *profile;
    const struct summary *summary;
    const struct palette *palette;
    const struct report_options *options;
    const char *margin; /* starts every line */
};

/* Text in one colour, broken at spaces; later lines start at `indent`. A tab is a space that holds.
 */
void page_say(const struct page *page, const char *colour, int indent, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* --top, or else `usual`, but no more than the list has. */
guint page_limit(const struct page *page, const GArray *list, guint usual);
void page_say_omitted(const struct page *page, const GArray *list, guint shown, const char *things);

/* A table whose first column is a name, and whose others are each as wide as their widest cell. */
GPtrArray *table_new(void);
void table_add(GPtrArray *table, const char *name, ...) G_GNUC_NULL_TERMINATED;

/* The first row is the heading. Empty columns vanish. With `ends_in_text` the last is a name too.
 */
void table_write(const struct page *page, const GPtrArray *table, bool ends_in_text);

struct human duration_of(struct estimate estimate);
struct human count_of(struct estimate estimate);
struct human error_of(struct estimate estimate);
struct human share_of(struct estimate part, struct estimate whole);
const char *plural(double count);

/* Free these with g_free. */
char *thread_text(const struct profile *profile, uint32_t thread); /* "worker-1 (4242)" */
char *place_text(const struct profile_frame *frame);               /* "cache.c:41", or "" */
char *frame_text(const struct profile_frame *frame, int width);    /* "lookup (cache.c:41)" */

/* text_lock.c: the worst lock. */
void write_verdict(const struct page *page, const struct group *lock);
void write_lock_story(const struct page *page, const struct group *lock);

/* text_tables.c */
void write_lock_table(const struct page *page);
void write_exact_table(const struct page *page);
void write_idle_table(const struct page *page);
void write_thread_table(const struct page *page);
void write_label_table(const struct page *page);
void write_stack_list(const struct page *page);

#endif
