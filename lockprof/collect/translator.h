/* Turns the indexes and addresses of one segment copy into the names of one profile. */
#ifndef LOCKPROF_COLLECT_TRANSLATOR_H
#define LOCKPROF_COLLECT_TRANSLATOR_H

#include "lockprof/collect/segment_copy.h"
#include "lockprof/python/sources.h"
#include "lockprof/symbols/symbols.h"

/* What is worth keeping from one read of a host to the next. */
struct host_names {
    struct profile_process process; /* as it was first met, without its name and times */
    struct symbols *symbols;
    int32_t pid;             /* of the live host, in this pid namespace; else 0 */
    uint32_t uid;            /* the segment's owner */
    GPtrArray *locks;        /* char *, by segment index. A lock keeps its first name */
    GHashTable *threads;     /* "TID recorded name" to the name in /proc */
    struct sources *sources; /* of Python code; made on demand */
};

void host_names_init(struct host_names *names, struct symbols *symbols);
void host_names_clear(struct host_names *names);

/* Between reads: empties the caches that have outgrown the tables of a segment. */
void host_names_trim(struct host_names *names);

struct translator {
    struct host_names *names;
    struct segment_copy *copy;
    struct profile *profile;
    struct module *modules[SEGMENT_MODULES];
    uint32_t *known[TABLE_COUNT]; /* 1 + the profile's index, by segment index; made on demand */
    GHashTable *frames;           /* a module's frame, by address, to 1 + the profile's frame */
    GHashTable *sites;            /* segment_address to 1 + the profile's stack */
    GHashTable *releases;         /* a stack and where its lock was taken, likewise */
    GHashTable *sole_takers;      /* a lock and a release's stack, to where it was taken */
    struct takers *takers;        /* of the heap locks that have no name yet; made on demand */
    GHashTable *thread_ids;       /* of a host in another pid namespace; made on demand */
};

void translator_clear(struct translator *translator);

typedef uint32_t translation(struct translator *translator, uint32_t index);

/* Remembers what `translate` makes of each record of a table. */
uint32_t translate_once(struct translator *translator, enum segment_table table, uint32_t index,
                        translation *translate);

/* Each returns an index in the profile. */
uint32_t translate_stack(struct translator *translator, uint32_t stack);
uint32_t translate_site(struct translator *translator, segment_address return_address);
uint32_t translate_thread(struct translator *translator, uint32_t thread);
uint32_t translate_tid(struct translator *translator, int32_t tid);
uint32_t translate_labels(struct translator *translator, uint32_t labels);
uint32_t translate_label_text(struct translator *translator, const char *text, size_t size);

struct sources *translator_sources(struct translator *translator);

/* NULL for an address that is in no module. */
struct module *translator_module(struct translator *translator, segment_address address);

static inline uint64_t segment_address_offset(segment_address address)
{
    return address & ((UINT64_C(1) << SEGMENT_OFFSET_BITS) - 1);
}

#endif
