/* A pprof message being read, and the tables to which its fields refer. */
#ifndef LOCKPROF_PPROF_READER_H
#define LOCKPROF_PPROF_READER_H

#include "lockprof/pprof/input.h"
#include "lockprof/pprof/wire.h"

/* What one sample type adds to. */
struct column {
    const char *name;
    enum metric metric; /* METRIC_COUNT if lockprof has no use for it */
    int64_t scale;
};

struct reader {
    struct input *input;
    struct profile *profile;
    struct wire *wire;
    bool is_ours;
    bool lacks_locks, has_holders_delay;  /* what a foreign profile turned out to be like */
    GArray *columns;                      /* struct column */
    GArray *locks, *threads, *label_sets; /* uint32_t: the profile's index for each position */
    struct code *code;
};

/* Calls `read` with each message of a field, after paying `bytes_each` for all of them. */
bool reader_each(struct reader *reader, const char *field, size_t bytes_each,
                 bool (*read)(struct reader *reader, const void *message));

/* Strings, functions and locations. A failed look-up gives "" or 0. */
bool read_strings(struct reader *reader);
bool read_code(struct reader *reader);
void code_free(struct code *code);
const char *reader_string(struct reader *reader, int64_t index);
uint32_t reader_stack(struct reader *reader, const uint64_t *location_ids, size_t count);

/* Keeps a float from a file in a range where sums of it stay finite. */
static inline double sane_amount(double amount)
{
    return amount > 0 ? MIN(amount, 1e60) : 0;
}

#endif
