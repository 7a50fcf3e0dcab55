/* What text and Markdown both pick out of a comparison. */
#ifndef LOCKPROF_DIFF_DIGEST_H
#define LOCKPROF_DIFF_DIGEST_H

#include "lockprof/diff/diff.h"

enum {
    EXPLAINED_LOCKS = 3
};

enum cell {
    CELL_BEFORE,
    CELL_AFTER,
    CELL_CHANGE,
    CELL_INTERVAL,
    CELL_COUNT
};

/* The figures of one row of the table, by enum cell. Free them with g_strfreev. */
char **digest_cells(const struct diff_change *change);

/* How many of the leading locks the table shows, and a sentence on the rest (NULL if none). */
unsigned digest_lock_count(const struct diff *diff, unsigned top);
char *digest_omitted(const struct diff *diff, unsigned shown);

/* A stack that explains a change. */
struct cause {
    const char *role;
    char *stack; /* "site (file.c:12) < caller < its caller" */
    char *before;
    char *after;
};

/* The struct cause worth showing, holders first, with stacks at most `width` columns wide. */
GArray *digest_causes(const struct diff_lock *lock, int width);

/* "3 runs, 6.01 s". Free it with g_free. */
char *digest_extent(const struct diff_side_summary *side);

#endif
