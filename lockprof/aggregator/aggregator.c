#include <lockprof/aggregator.h>

#include "lockprof/aggregator/ranking.h"
#include "lockprof/aggregator/reclaim.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

struct thread {
    arena_ref name; /* the key */
    const struct tally *_Atomic best;
};

struct lockprof_aggregator {
    struct stacks stacks;
    struct interner threads;
    struct interner tallies;  /* all but the first of each stack */
    pthread_mutex_t weighing; /* taken to change a tally or a rank, never to read one */
    struct ranking ranking;
};

struct lockprof_aggregator *lockprof_aggregator_new(void)
{
    struct lockprof_aggregator *aggregator = calloc(1, sizeof *aggregator);
    if (!aggregator)
        return NULL;
    stacks_init(&aggregator->stacks);
    interner_init(&aggregator->threads);
    interner_init(&aggregator->tallies);
    pthread_mutex_init(&aggregator->weighing, NULL);
    return aggregator;
}

void lockprof_aggregator_free(struct lockprof_aggregator *aggregator)
{
    if (!aggregator)
        return;
    stacks_clear(&aggregator->stacks);
    interner_clear(&aggregator->threads);
    interner_clear(&aggregator->tallies);
    pthread_mutex_destroy(&aggregator->weighing);
    ranking_clear(&aggregator->ranking);
    free(aggregator);
}

static struct thread *intern_thread(struct lockprof_aggregator *aggregator, const char *id)
{
    struct thread draft = {.name = names_get(&aggregator->stacks.names, id)};
    if (!draft.name)
        return NULL;
    struct interner_key key = interner_key(&draft, sizeof draft.name);
    return interner_entry(&aggregator->threads,
                          interner_get(&aggregator->threads, key, sizeof draft));
}

static struct tally *intern_tally(struct lockprof_aggregator *aggregator,
                                  const struct thread *thread, struct lockprof_stack *stack)
{
    struct tally *first = &stack->first_tally;
    if (!first->thread) {
        first->thread = thread;
        first->stack = stack;
    }
    if (first->thread == thread)
        return first;
    struct tally draft = {.thread = thread, .stack = stack};
    struct interner_key key = interner_key(&draft, offsetof(struct tally, weight));
    return interner_entry(&aggregator->tallies,
                          interner_get(&aggregator->tallies, key, sizeof draft));
}

static struct lockprof_weighted_stack best_of(const struct thread *thread)
{
    /* Pairs with the release in add_to_thread, so the weight is no older than the win. */
    const struct tally *best = atomic_load_explicit(&thread->best, memory_order_acquire);
    if (!best)
        return (struct lockprof_weighted_stack){NULL, 0};
    return (struct lockprof_weighted_stack){
        best->stack, atomic_load_explicit(&best->weight, memory_order_relaxed)};
}

static void add_to_thread(struct thread *thread, struct tally *tally, double weight)
{
    struct lockprof_weighted_stack raised = {tally->stack, tally->weight + weight};
    atomic_store_explicit(&tally->weight, raised.weight, memory_order_relaxed);
    struct lockprof_weighted_stack best = best_of(thread);
    if (!best.stack || stack_outranks(raised, best))
        atomic_store_explicit(&thread->best, tally, memory_order_release);
}

static int record(struct lockprof_aggregator *aggregator, const char *thread_id,
                  const char *const *frames, uint32_t depth, double weight)
{
    struct lockprof_stack *stack = stacks_intern(&aggregator->stacks, frames, depth);
    struct thread *thread = intern_thread(aggregator, thread_id);
    if (!stack || !thread)
        return -ENOMEM;

    pthread_mutex_lock(&aggregator->weighing);
    struct tally *tally = intern_tally(aggregator, thread, stack);
    int status = tally ? ranking_add(&aggregator->ranking, stack, weight) : -ENOMEM;
    if (status == 0)
        add_to_thread(thread, tally, weight);
    pthread_mutex_unlock(&aggregator->weighing);
    return status;
}

int lockprof_aggregator_record(struct lockprof_aggregator *aggregator, const char *thread,
                               const char *const *frames, size_t depth, double weight)
{
    if (!thread || (depth && !frames) || depth > INT_MAX || !isfinite(weight) || weight < 0)
        return -EINVAL;
    for (size_t i = 0; i < depth; i++)
        if (!frames[i])
            return -EINVAL;
    reclaim_read_begin();
    int status = record(aggregator, thread, frames, (uint32_t)depth, weight);
    reclaim_read_end();
    return status;
}

int lockprof_aggregator_top_k(const struct lockprof_aggregator *aggregator,
                              struct lockprof_weighted_stack *top, size_t k)
{
    if (k > INT_MAX)
        return -EINVAL;
    reclaim_read_begin();
    int count = ranking_top(&aggregator->ranking, top, k);
    reclaim_read_end();
    return count;
}

int lockprof_aggregator_top(const struct lockprof_aggregator *aggregator,
                            struct lockprof_weighted_stack *top)
{
    return lockprof_aggregator_top_k(aggregator, top, 1) == 1 ? 0 : -ENOENT;
}

int lockprof_aggregator_thread_top(const struct lockprof_aggregator *aggregator, const char *thread,
                                   struct lockprof_weighted_stack *top)
{
    if (!thread)
        return -EINVAL;
    reclaim_read_begin();
    arena_ref name = names_find(&aggregator->stacks.names, thread);
    const struct thread *found =
        interner_entry(&aggregator->threads,
                       interner_find(&aggregator->threads, interner_key(&name, sizeof name)));
    reclaim_read_end();
    if (!found)
        return -ENOENT;
    *top = best_of(found);
    return top->stack ? 0 : -ENOENT;
}
