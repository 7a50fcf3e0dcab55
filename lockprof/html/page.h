/*
 * The frame of a page. Nothing from a profile goes into markup: it travels as JSON, and the script
 * shows it as text. web/data.d.ts describes that JSON.
 */
#ifndef LOCKPROF_HTML_PAGE_H
#define LOCKPROF_HTML_PAGE_H

#include "lockprof/base/json.h"
#include "lockprof/profile/profile.h"

struct page_assets {
    const char *title;
    const char *markup;
    const char *script;
    bool has_charts;
};

/*
 * Between these, write the members of two objects. The flame graph's is most of a large page, so it
 * comes after the script, and the rest of the page shows while the browser still reads it.
 */
struct json page_begin(FILE *out, const struct page_assets *page);
void page_begin_flame(struct json *json, const struct page_assets *page);
void page_end(struct json *json);

/* A function with its file and line, or null. */
void page_write_frame(struct json *json, const char *key, const struct profile_frame *frame);

/* The same for the code that `stack` stands for. */
void page_write_site(struct json *json, const char *key, const struct profile *profile,
                     uint32_t stack);

/* As [value, error]. */
void page_write_estimate(struct json *json, const char *key, struct estimate estimate);

/* Adds the six numbers of one row of the report's flame graph. `stack` is the page's number. */
void page_pack_row(GString *packed, const struct row_key *key, uint32_t stack,
                   struct estimate figure);

#endif
