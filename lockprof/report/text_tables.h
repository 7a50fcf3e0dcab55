/* The text report's tables and lists. `told` is the class whose story stands above, or NULL. */
#ifndef LOCKPROF_REPORT_TEXT_TABLES_H
#define LOCKPROF_REPORT_TEXT_TABLES_H

#include "lockprof/report/page.h"

void write_lock_table(const struct page *page);
void write_exact_table(const struct page *page);
void write_other_waits(const struct page *page, const struct group *told);
void write_idle_table(const struct page *page);
void write_thread_table(const struct page *page);
void write_thread_groups(const struct page *page);
void write_label_table(const struct page *page);
void write_stack_list(const struct page *page, const struct group *told);

#endif
