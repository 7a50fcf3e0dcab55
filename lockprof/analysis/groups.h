/* Puts each class of wait in a group: a lock, an other wait, or idle. */
#ifndef LOCKPROF_ANALYSIS_GROUPS_H
#define LOCKPROF_ANALYSIS_GROUPS_H

#include "lockprof/profile/profile.h"

/*
 * Judges every class whose kind leaves it open, by known frames or else by behaviour, and moves
 * its figures to the measures of its group. Call it once a profile is whole, and before a filter,
 * which removes evidence. Until then no such class counts as a lock. It first settles the blame
 * for shared locks (unknown_holders.h), which is part of the evidence.
 *
 * Sleeps of one name stay apart, so that a profile that is saved now gains from a better rule.
 */
void groups_judge(struct profile *profile);

/* The same, and joins those sleeps for reading. Every index changes. Reading a file does it. */
void groups_assign(struct profile *profile);

/* The same without the table of known frames. */
void groups_assign_by_behaviour(struct profile *profile);

/* The user's word. Each is NULL, or patterns (pattern.h) of a class's name or its waiters' code. */
struct overrules {
    char **as_lock;
    char **as_idle;
    /*
     * For a series of profiles, which must be judged alike whatever classes each happens to have: a
     * pattern matches code even where it matches a name, and gets no note where it matches nothing.
     */
    bool is_standing;
};

/* Entries for a command's GOptionEntry table, which fill the struct overrules `overrules`. */
#define OVERRULE_OPTIONS(overrules)                                                   \
    {"as-lock",                                                                       \
     0,                                                                               \
     0,                                                                               \
     G_OPTION_ARG_FILENAME_ARRAY,                                                     \
     &(overrules).as_lock,                                                            \
     "count waits with this name, or in this function, as contention",                \
     "PATTERN"},                                                                      \
    {                                                                                 \
        "as-idle", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(overrules).as_idle,           \
            "count waits with this name, or in this function, as idleness", "PATTERN" \
    }

void overrules_clear(struct overrules *overrules);

/* Where both match, as_idle wins. A pattern that matches nothing gets a note. */
void groups_overrule(struct profile *profile, const struct overrules *overrules);

#endif
