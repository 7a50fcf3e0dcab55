/* Gathers the segments of one `lockprof run` into a profile, removing each once it has ended. */
#ifndef LOCKPROF_LAUNCH_RUN_COLLECTOR_H
#define LOCKPROF_LAUNCH_RUN_COLLECTOR_H

#include "lockprof/collect/programs.h"
#include "shim/contract/settings.h"

struct run_collector {
    struct settings settings; /* with the runtime directory that the run really uses */
    uint64_t run_token;
    int claim_fd;
    struct profile *profile;
    struct symbols *symbols;
    struct endings *endings;
    GHashTable *watches; /* of live hosts, by path */
    struct programs *programs;
    int32_t command_pid;
    bool entered_command;    /* the process with that id made a segment */
    unsigned hosts;          /* how many were read */
    unsigned hosts_living;   /* of those, how many outlived the run */
    int64_t next_listing_ns; /* of the files that the hosts have loaded */
};

/* If the runtime directory is of no use it takes another, and the profile says so. */
void run_collector_begin(struct run_collector *collector, const struct settings *settings);

/* As soon as the command has started. */
void run_collector_follow(struct run_collector *collector, int32_t command_pid);

/* Reads ended hosts for a few milliseconds. Returns true if some are left for the next call. */
bool run_collector_gather(struct run_collector *collector);

/* Reads all that is left. Hosts that still run keep their segments. */
void run_collector_finish(struct run_collector *collector);
void run_collector_clear(struct run_collector *collector);

#endif
