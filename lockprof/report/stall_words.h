/* Stalls in words, as in sentences.h. */
#ifndef LOCKPROF_REPORT_STALL_WORDS_H
#define LOCKPROF_REPORT_STALL_WORDS_H

#include "lockprof/analysis/findings.h"

/* "7 stalls: warm_cache held mu for 500 ms at 14:03:07.120; ..." NULL if there is none. */
char *stalls_sentence(const struct findings *findings);

/* "reload held mu for 100 ms across fsync on /var/db; 12 threads waited" */
char *stall_sentence(const struct profile *profile, const struct profile_stall *stall);

/* What the log may lack of a period, or that it has no stall there. NULL if there is neither. */
char *stall_log_sentence(const struct findings *findings, struct span period);

/* "worker (412) in process 400, tenant=a, trace 4bf9" */
char *party_text(const struct profile *profile, const struct stall_party *party, bool with_process);

#endif
