/* The log of stalls in a text report. */
#ifndef LOCKPROF_REPORT_TEXT_STALLS_H
#define LOCKPROF_REPORT_TEXT_STALLS_H

#include "lockprof/report/page.h"

void write_stalls(const struct page *page);

#endif
