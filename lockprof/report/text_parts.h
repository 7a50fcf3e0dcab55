/*
 * The parts of the text report, which text.c puts in order. `told` is the class whose story has
 * been told above, or NULL.
 */
#ifndef LOCKPROF_REPORT_TEXT_PARTS_H
#define LOCKPROF_REPORT_TEXT_PARTS_H

#include "lockprof/analysis/advice.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/report/page.h"
#include "lockprof/report/views.h"
#include "lockprof/report/wording.h"

/* text.c: whether the wait for locks deserves more than a line. */
bool locks_matter(const struct page *page);

/* text_live.c */
enum standstill {
    STANDSTILL_NONE,
    STANDSTILL_BRIEF,
    STANDSTILL_STALLED
};
enum standstill write_live_waits(const struct page *page);
guint write_live_sleeps(const struct page *page); /* returns how many there are */

/* text_total.c */
void write_subject(const struct page *page);
void write_total(const struct page *page, enum standstill standstill);

/* text_lock.c: one class of wait, of any group. */
void write_verdict(const struct page *page, const struct group *lock);
void write_advice(const struct page *page, const struct group *lock);
void write_lock_story(const struct page *page, const struct group *lock);

/* text_causes.c */
void write_thread_time(const struct page *page);
void write_thread_groups(const struct page *page);
void write_root_cause(const struct page *page, bool in_full);
void write_causes(const struct page *page, const struct group *lock);
void write_observer_cost(const struct page *page);

/* text_sites.c */
void write_sites(const struct page *page, const struct group *lock, enum metric metric,
                 const char *heading, guint limit);

/* text_findings.c */
const struct group *costliest_calls(const struct page *page); /* NULL if none is costly */
void write_calls_verdict(const struct page *page, const struct group *lock);
void write_costly_calls(const struct page *page, const struct group *told);
void write_herd(const struct page *page, const struct group *told);
bool other_waits_rival_locks(const struct page *page);
void write_other_waits(const struct page *page, const struct group *told);
void write_idle_table(const struct page *page);

/* text_tables.c. A cell is empty for nothing, so that a column that a profile lacks vanishes. */
struct human count_cell(int64_t count);
char *heaviest_site(const struct page *page, const struct group *lock, enum metric metric);
void write_lock_table(const struct page *page);
void write_exact_table(const struct page *page);
void write_thread_table(const struct page *page);
void write_label_table(const struct page *page);
void write_stack_list(const struct page *page, const struct group *lead);

#endif
