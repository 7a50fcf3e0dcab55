/* Pages that need nothing but a browser. Write errors are left in the stream. */
#ifndef LOCKPROF_HTML_HTML_H
#define LOCKPROF_HTML_HTML_H

#include "lockprof/profile/profile.h"

#include <stdio.h>

struct diff;

void html_write_report(FILE *out, const struct profile *profile);
void html_write_diff(FILE *out, const struct diff *diff);

#endif
