/* What the text report says of one class, below its verdict. */
#ifndef LOCKPROF_REPORT_TEXT_STORY_H
#define LOCKPROF_REPORT_TEXT_STORY_H

#include "lockprof/report/page.h"

void write_story(const struct page *page, const struct group *class);

/* For a lock whose calls are costly: who made them, and what to do. */
void write_callers(const struct page *page, const struct group *lock, guint limit);

#endif
