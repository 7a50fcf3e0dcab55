#include "lockprof/aggregator/ranking.h"

#include "lockprof/aggregator/reclaim.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    FIRST_LEAVES = 128
};

struct tournament {
    struct rcu_head head;
    size_t leaves; /* a power of two */
    /* Node 1 is the root, and node n has children 2n and 2n + 1. NULL where there is no stack. */
    const struct lockprof_stack *_Atomic winners[];
};

/* A subtree that a query has yet to take a stack from. */
struct candidate {
    struct lockprof_weighted_stack best;
    size_t node;
};

struct candidate_heap {
    struct candidate *items;
    size_t count;
};

void ranking_clear(struct ranking *ranking)
{
    free(ranking->tournament);
}

static size_t leaf_node(const struct tournament *tournament, const struct lockprof_stack *stack)
{
    return tournament->leaves + stack->leaf - 1;
}

static struct lockprof_weighted_stack winner(const struct tournament *tournament, size_t node)
{
    /* Pairs with the release in ranking_add, so the weight is no older than the win. */
    const struct lockprof_stack *stack =
        atomic_load_explicit(&tournament->winners[node], memory_order_acquire);
    return (struct lockprof_weighted_stack){
        stack, stack ? atomic_load_explicit(&stack->weight, memory_order_relaxed) : 0};
}

/* The old tournament becomes the left half of the new one. */
static struct tournament *grow(struct ranking *ranking, struct tournament *old)
{
    size_t leaves = old ? 2 * old->leaves : FIRST_LEAVES;
    struct tournament *grown = calloc(1, sizeof *grown + 2 * leaves * sizeof grown->winners[0]);
    if (!grown)
        return NULL;
    grown->leaves = leaves;
    if (old) {
        grown->winners[1] = old->winners[1];
        for (size_t width = 1; width <= old->leaves; width *= 2)
            memcpy(&grown->winners[2 * width], &old->winners[width],
                   width * sizeof old->winners[0]);
    }
    atomic_store_explicit(&ranking->tournament, grown, memory_order_release);
    if (old)
        reclaim_retire(&old->head);
    return grown;
}

int ranking_add(struct ranking *ranking, struct lockprof_stack *stack, double weight)
{
    struct lockprof_weighted_stack raised = {stack, stack->weight + weight};
    if (!isfinite(raised.weight))
        return -ERANGE;
    struct tournament *tournament = ranking->tournament;
    if (!stack->leaf) {
        if (!tournament || ranking->count == tournament->leaves)
            tournament = grow(ranking, tournament);
        if (!tournament)
            return -ENOMEM;
        stack->leaf = (uint32_t)++ranking->count;
    }

    atomic_store_explicit(&stack->weight, raised.weight, memory_order_relaxed);
    for (size_t node = leaf_node(tournament, stack); node; node /= 2) {
        struct lockprof_weighted_stack rival = winner(tournament, node);
        if (rival.stack == stack)
            continue;
        if (rival.stack && !stack_outranks(raised, rival))
            break;
        atomic_store_explicit(&tournament->winners[node], stack, memory_order_release);
    }
    return 0;
}

static void heap_push(struct candidate_heap *heap, struct candidate candidate)
{
    if (!candidate.best.stack)
        return;
    size_t at = heap->count++;
    for (; at && stack_outranks(candidate.best, heap->items[(at - 1) / 2].best); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = candidate;
}

static struct candidate heap_pop(struct candidate_heap *heap)
{
    struct candidate *items = heap->items, first = items[0], last = items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && stack_outranks(items[child + 1].best, items[child].best))
            child++;
        if (!stack_outranks(items[child].best, last.best))
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}

static int compare_ranks(const void *first, const void *second)
{
    const struct lockprof_weighted_stack *a = first, *b = second;
    return stack_outranks(*b, *a) - stack_outranks(*a, *b);
}

/* Takes the best stack, then offers the subtrees that it beat. They are disjoint, and lack it. */
static int take_best(const struct tournament *tournament, struct lockprof_weighted_stack *top,
                     size_t k)
{
    size_t height = (size_t)__builtin_ctzl(tournament->leaves), found = 0;
    struct candidate_heap heap = {
        .items = malloc(MIN(k * height + 1, tournament->leaves) * sizeof *heap.items)};
    if (!heap.items)
        return -ENOMEM;
    heap_push(&heap, (struct candidate){winner(tournament, 1), 1});
    while (found < k && heap.count) {
        struct candidate taken = heap_pop(&heap);
        top[found++] = taken.best;
        for (size_t node = leaf_node(tournament, taken.best.stack); node > taken.node; node /= 2)
            heap_push(&heap, (struct candidate){winner(tournament, node ^ 1), node ^ 1});
    }
    free(heap.items);
    /* A stack found late may have grown past one found early. */
    qsort(top, found, sizeof *top, compare_ranks);
    return (int)found;
}

int ranking_top(const struct ranking *ranking, struct lockprof_weighted_stack *top, size_t k)
{
    /* Pairs with the release in grow. */
    struct tournament *tournament =
        atomic_load_explicit(&ranking->tournament, memory_order_acquire);
    if (!tournament || k == 0)
        return 0;
    if (k > 1)
        return take_best(tournament, top, k);
    *top = winner(tournament, 1);
    return top->stack != NULL;
}
