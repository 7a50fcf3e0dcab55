/* A real segment file in a directory of its own, which the test writes as the shim would. */
#ifndef TESTS_UNIT_SUPPORT_FAKE_HOST_H
#define TESTS_UNIT_SUPPORT_FAKE_HOST_H

#include "lockprof/collect/watch.h"
#include "shim/contract/runtime_dir.h"
#include "shim/contract/segment.h"

#define FAKE_START_UNIX_NS 1700000000000000000

struct fake_host {
    struct segment *segment;
    char path[SEGMENT_PATH_MAX];
    int fd;
};

/* Free it with scratch_remove, which also removes the files in it. */
char *scratch_directory(void);
void scratch_remove(char *directory);

/* The host lives, and has used locks, until fake_host_end. The segment stays writable. */
void fake_host_start(struct fake_host *host, const char *directory, struct segment_name name);
void fake_host_end(const struct fake_host *host);
void fake_host_close(const struct fake_host *host);

uint16_t fake_lock(const struct fake_host *host, const char *name, enum lock_kind kind);
struct segment_row *fake_row(const struct fake_host *host, uint16_t lock, enum row_role role);
void fake_sample(struct segment_row *row, double weight, double time_ns);

/* A place in this very program, which becomes the segment's module 1. */
segment_address fake_address(const struct fake_host *host, const void *address);
uint16_t fake_stack(const struct fake_host *host, const segment_address *leaf_first,
                    uint16_t depth);

/* A cmocka fixture: one live host, watched, and an empty profile. */
struct watched {
    char *directory;
    struct fake_host host;
    struct symbols *symbols;
    struct watch *watch;
    struct profile *profile;
};

int watched_setup(void **state);
int watched_teardown(void **state);
#define watched_test(test) cmocka_unit_test_setup_teardown(test, watched_setup, watched_teardown)

struct watch *watched_open(const struct watched *watched);

/* Reads into a fresh watched->profile. */
struct profile *watched_read(struct watched *watched);

/* The sum of a metric over the rows of a lock and a leaf function; NULL matches any. */
struct estimate total_of(const struct profile *profile, enum metric metric, const char *lock,
                         const char *leaf);
bool has_note(const struct profile *profile, const char *part);

#endif
