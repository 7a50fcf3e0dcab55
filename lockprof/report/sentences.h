/*
 * The findings in words, for every output. In a sentence a tab is a space where no line may break,
 * and a name from the program stands between NAME_BEGINS and NAME_ENDS.
 *
 * Free each with g_free, and each list with g_ptr_array_unref. NULL means nothing to say.
 */
#ifndef LOCKPROF_REPORT_SENTENCES_H
#define LOCKPROF_REPORT_SENTENCES_H

#include "lockprof/analysis/findings.h"
#include "lockprof/report/phrases.h"

/* The finding itself; then its scale, and what could not be seen. It is never empty. */
GPtrArray *opening_sentences(const struct findings *findings);

/* What deserves a word besides. Each is NULL if the opening or the lead's advice has said it. */
char *costly_calls_sentence(const struct findings *findings);
char *herd_sentence(const struct findings *findings);

/* The opening, the lead's cause, the stalls, those two, and an other wait that rivals the locks. */
GPtrArray *finding_sentences(const struct findings *findings);

/* "table: 12 s of waiting (91% of all), mostly because of put (table.c:40)" */
char *verdict_sentence(const struct findings *findings, const struct group *class);

/* "75% of its wait is because flush_log holds log_mu across fdatasync." */
char *cause_sentence(const struct findings *findings, const struct story *story);

/* "put holds table and waits for log." */
char *chain_sentence(const struct findings *findings, const struct cause_key *chain);

/* "flush_log holds log_mu across fdatasync" */
char *root_text(const struct profile *profile, const struct root *root);

/* "Without this wait, its threads could be up to 7.5 times as fast." */
char *gain_sentence(struct gain gain);

/* "62% waiting for locks, 30% idle, 8.0% running" */
char *thread_time_text(const struct thread_time *time);

/* "mutex", "812 waits", "held for 292 ms" */
GPtrArray *class_facts(const struct findings *findings, const struct group *class);

#endif
