#include "shim/contract/segment.h"

#define TABLE(member)                                                                        \
    {                                                                                        \
        offsetof(struct segment, member), sizeof(((struct segment *)0)->member[0]),          \
            sizeof(((struct segment *)0)->member) / sizeof(((struct segment *)0)->member[0]) \
    }

const struct segment_table_layout segment_tables[TABLE_COUNT] = {
    [TABLE_MODULES] = TABLE(modules), [TABLE_FRAMES] = TABLE(frames),
    [TABLE_STACKS] = TABLE(stacks),   [TABLE_LOCKS] = TABLE(locks),
    [TABLE_THREADS] = TABLE(threads), [TABLE_LABELS] = TABLE(labels),
    [TABLE_ROWS] = TABLE(rows),       [TABLE_HISTOGRAMS] = TABLE(histograms),
    [TABLE_SERIES] = TABLE(series),   [TABLE_WAITERS] = TABLE(waiters),
};
