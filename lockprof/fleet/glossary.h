/* Turns the hashes in a query's result back into a profile's locks, stacks, threads and labels. */
#ifndef LOCKPROF_FLEET_GLOSSARY_H
#define LOCKPROF_FLEET_GLOSSARY_H

#include "lockprof/base/error.h"
#include "lockprof/profile/profile.h"

/* The columns that the two replies must have. */
#define GLOSSARY_SITE_COLUMNS                                                                  \
    "hash, any(lock_name), toInt64(any(kind)), toInt64(any(mode)), any(thread), any(labels), " \
    "any(stack), any(acquired_at)"
#define GLOSSARY_STACK_COLUMNS \
    "hash, any(frames.name), any(frames.file), any(frames.module), any(frames.line)"

struct glossary;

/* The replies must outlive it. Only the names that are asked for enter `profile`. */
struct glossary *glossary_new(struct profile *profile, GBytes *sites, GBytes *stacks,
                              GError **error);
void glossary_free(struct glossary *glossary);

/* What is missing from the tables becomes NAME_UNKNOWN, and the profile gets a note. */
struct row_key glossary_site(struct glossary *glossary, uint64_t hash);

#endif
