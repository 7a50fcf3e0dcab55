/* The parts of sentences: names, which are marked, and what a holder did. */
#ifndef LOCKPROF_REPORT_PHRASES_H
#define LOCKPROF_REPORT_PHRASES_H

#include "lockprof/profile/observation.h"

#define SENTENCE_TITLE_COLUMNS 70
#define SENTENCE_NAME_COLUMNS 48
#define NAME_BEGINS "\001"
#define NAME_ENDS "\002"

/* Drops the marks around names, in place, and returns it. Tabs stay unless `with_spaces`. */
char *sentence_plain(char *sentence, bool with_spaces);

/* Marks `text`, which it takes, as a name. */
char *as_name(char *text);
char *lock_name(const struct profile *profile, uint32_t lock);
char *function_name(const struct profile_frame *frame); /* "a thread" for NULL */

/* "across fdatasync on /var/log/app.log", "while it computes" */
char *activity_words(enum thread_state state, const char *call, const char *file);

#endif
