/* The waits that were still in progress. */
#ifndef LOCKPROF_REPORT_TEXT_LIVE_H
#define LOCKPROF_REPORT_TEXT_LIVE_H

#include "lockprof/report/page.h"

/* Those for locks: below the alarm if there is one, and else briefly. */
void write_live_waits(const struct page *page);

/* The others. Returns how many there are. */
guint write_live_sleeps(const struct page *page);

#endif
