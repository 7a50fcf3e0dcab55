/*
 * Adds up weighted stacks, overall and for each thread, and says which are heaviest at any moment.
 * A stack is a list of frames from root to leaf, and may be empty. Of two stacks of equal weight
 * the lexicographically smaller comes first: [a] < [a,b] < [a,c], with frames compared as strcmp
 * does. A function that returns int returns a negative errno on failure.
 *
 *   call                   | may run together with | waits for
 *   -----------------------|-----------------------|---------------------------------
 *   record                 | all but free          | other records, briefly; no query
 *   top, thread_top, top_k | all but free          | nothing
 *   stack_depth, _frames   | all but free          | nothing
 *   free                   | nothing               | nothing
 *
 * A query sees every record that returned before the query began, and may see later ones.
 *
 * Threads need not register: liburcu's "bulletproof" flavour does it on their first call. It also
 * starts one thread, with all signals blocked, to free outgrown tables. No call is safe in a signal
 * handler, nor in the child of a fork unless the parent used liburcu's fork handlers.
 */
#ifndef LOCKPROF_AGGREGATOR_H
#define LOCKPROF_AGGREGATOR_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lockprof_aggregator;

/* Belongs to its aggregator and lives as long. Equal stacks have the same address. */
struct lockprof_stack;

struct lockprof_weighted_stack {
    const struct lockprof_stack *stack;
    double weight;
};

/* Returns NULL, with errno set, if memory is short. */
struct lockprof_aggregator *lockprof_aggregator_new(void);

/* Accepts NULL. */
void lockprof_aggregator_free(struct lockprof_aggregator *aggregator);

/*
 * Adds `weight` to a stack, overall and for `thread`. The strings are copied. Returns 0; -EINVAL
 * for a NULL string, a depth above INT_MAX or a weight that is negative or not finite; -ERANGE if
 * the stack's total would not be finite; or -ENOMEM, also past 32 GiB of names or of stacks. A
 * failure changes no answer.
 */
int lockprof_aggregator_record(struct lockprof_aggregator *aggregator, const char *thread,
                               const char *const *frames, size_t depth, double weight);

/* The heaviest stack overall. Returns 0, or -ENOENT ("none") if nothing was recorded. */
int lockprof_aggregator_top(const struct lockprof_aggregator *aggregator,
                            struct lockprof_weighted_stack *top);

/* One thread's heaviest stack, with its weight in that thread. Returns 0, -ENOENT or -EINVAL. */
int lockprof_aggregator_thread_top(const struct lockprof_aggregator *aggregator, const char *thread,
                                   struct lockprof_weighted_stack *top);

/*
 * Fills `top` with the `k` heaviest stacks overall, heaviest first, looking at k log n of the n
 * stacks. Returns how many there are, at most `k`; -EINVAL if `k` is above INT_MAX; or -ENOMEM.
 */
int lockprof_aggregator_top_k(const struct lockprof_aggregator *aggregator,
                              struct lockprof_weighted_stack *top, size_t k);

size_t lockprof_stack_depth(const struct lockprof_stack *stack);

/*
 * Writes the first `capacity` frames, root first, and returns the stack's whole depth. The strings
 * live as long as the aggregator.
 */
size_t lockprof_stack_frames(const struct lockprof_stack *stack, const char **frames,
                             size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
