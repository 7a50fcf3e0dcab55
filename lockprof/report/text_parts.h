/* The sections of the text report, which text.c puts in order. */
#ifndef LOCKPROF_REPORT_TEXT_PARTS_H
#define LOCKPROF_REPORT_TEXT_PARTS_H

#include "lockprof/report/page.h"
#include "lockprof/report/views.h"
#include "lockprof/report/wording.h"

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
