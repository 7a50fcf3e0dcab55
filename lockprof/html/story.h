/* Why threads wait for a lock, what a fix is worth, and what to change. Both pages tell it. */
#ifndef LOCKPROF_HTML_STORY_H
#define LOCKPROF_HTML_STORY_H

#include "lockprof/analysis/findings.h"
#include "lockprof/base/json.h"

/* Writes one lock's members "causes", "causes_left_out", "gain" and "advice". */
void story_write(struct json *json, const struct findings *findings, const struct story *story);

#endif
