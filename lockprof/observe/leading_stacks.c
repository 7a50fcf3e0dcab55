#include "lockprof/observe/leading_stacks.h"

#include "lockprof/base/guard.h"
#include "lockprof/base/memory.h"
#include "lockprof/profile/order.h"

#include <lockprof/aggregator.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    MOST_THREADS = 1024, /* later ones count only overall */
    TOKEN_BYTES = 20,
};

struct known_thread {
    char key[12];
    char name[THREAD_NAME_BYTES];
    int32_t tid;
};

/* What one thread has waited on one stack. Those two are its key. */
struct weight {
    const char *thread;
    const struct seen_stack *stack;
    double wait_ns;
};

static const char other_threads[] = NAME_OTHER;

/* Names are slow to find, so the aggregator knows a frame by the address of its call_site. */
struct leading_stacks {
    GMutex mutex; /* held to list, and to replace the aggregator */
    struct lockprof_aggregator *aggregator;
    struct tally weights; /* all that the aggregator holds */
    GHashTable *by_tid;
    struct known_thread threads[MOST_THREADS];
    atomic_uint thread_count; /* raised once an entry is whole */
};

static void renew_aggregator(struct leading_stacks *leading)
{
    lockprof_aggregator_free(leading->aggregator);
    if (!(leading->aggregator = lockprof_aggregator_new()))
        memory_exhausted();
}

struct leading_stacks *leading_stacks_new(void)
{
    struct leading_stacks *leading = g_new0(struct leading_stacks, 1);
    leading->by_tid = g_hash_table_new(NULL, NULL);
    leading->weights = tally_new(sizeof(struct weight));
    g_mutex_init(&leading->mutex);
    renew_aggregator(leading);
    return leading;
}

void leading_stacks_free(struct leading_stacks *leading)
{
    if (!leading)
        return;
    lockprof_aggregator_free(leading->aggregator);
    tally_clear(&leading->weights);
    g_mutex_clear(&leading->mutex);
    g_hash_table_unref(leading->by_tid);
    g_free(leading);
}

static const char *key_of(struct leading_stacks *leading, const char *name, int32_t tid)
{
    struct known_thread *thread = g_hash_table_lookup(leading->by_tid, GINT_TO_POINTER(tid));
    if (!thread && leading->thread_count < MOST_THREADS) {
        thread = &leading->threads[leading->thread_count];
        snprintf(thread->key, sizeof thread->key, "%d", tid);
        g_strlcpy(thread->name, name, sizeof thread->name);
        thread->tid = tid;
        g_hash_table_insert(leading->by_tid, GINT_TO_POINTER(tid), thread);
        leading->thread_count++;
    }
    return thread ? thread->key : other_threads;
}

static void tell(struct lockprof_aggregator *aggregator, const struct weight *weight)
{
    const struct seen_stack *stack = weight->stack;
    char tokens[WALK_MAX_FRAMES][TOKEN_BYTES];
    const char *frames[WALK_MAX_FRAMES];
    unsigned depth = stack->depth - stack->library_depth;
    for (unsigned i = 0; i < depth; i++) {
        snprintf(tokens[i], TOKEN_BYTES, "%lx", (unsigned long)stack->frames[stack->depth - 1 - i]);
        frames[i] = tokens[i];
    }
    if (lockprof_aggregator_record(aggregator, weight->thread, frames, depth, weight->wait_ns) != 0)
        memory_exhausted();
}

static void add_weight(struct tally *weights, const struct weight *weight)
{
    struct weight *sum =
        index_entry(&weights->index, weights->entries, weight, offsetof(struct weight, wait_ns));
    sum->wait_ns += weight->wait_ns;
}

static int heaviest_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct weight *)right)->wait_ns,
                    ((const struct weight *)left)->wait_ns);
}

/* Keeps the `kept` heaviest weights, of which only the first `own` keep their threads. */
static void keep_heaviest(struct tally *weights, guint own, guint kept)
{
    struct tally all = *weights;
    *weights = tally_new(sizeof(struct weight));
    g_array_sort(all.entries, heaviest_first);
    for (guint i = 0; i < MIN(kept, all.entries->len); i++) {
        struct weight *weight = tally_at(all, struct weight, i);
        weight->thread = i < own ? weight->thread : other_threads;
        add_weight(weights, weight);
    }
    tally_clear(&all);
}

/* An aggregator forgets nothing, so a new one takes over the heavier half. */
static void make_room(struct leading_stacks *leading)
{
    keep_heaviest(&leading->weights, LEADING_MOST_WEIGHTS / 4, LEADING_MOST_WEIGHTS);
    keep_heaviest(&leading->weights, LEADING_MOST_WEIGHTS / 2, LEADING_MOST_WEIGHTS / 2);
    GUARD(&leading->mutex);
    renew_aggregator(leading);
    for (guint i = 0; i < leading->weights.entries->len; i++)
        tell(leading->aggregator, tally_at(leading->weights, struct weight, i));
}

void leading_stacks_record(struct leading_stacks *leading, const char *thread_name, int32_t tid,
                           const struct lock_ref *lock, double wait_ns)
{
    if (lock_kind_may_be_idle(lock->kind))
        return;
    if (leading->weights.entries->len == LEADING_MOST_WEIGHTS)
        make_room(leading);
    struct weight weight = {key_of(leading, thread_name, tid), lock->stack, MAX(wait_ns, 0)};
    add_weight(&leading->weights, &weight);
    tell(leading->aggregator, &weight);
}

static void add_leader(GArray *leaders, const struct known_thread *thread,
                       struct lockprof_weighted_stack top)
{
    const char *tokens[WALK_MAX_FRAMES];
    struct leader leader = {
        thread ? thread->name : NULL, thread ? thread->tid : 0, top.weight,
        .depth = (unsigned)lockprof_stack_frames(top.stack, tokens, WALK_MAX_FRAMES)};
    for (unsigned i = 0; i < leader.depth; i++)
        leader.frames[leader.depth - 1 - i] = (const void *)strtoul(tokens[i], NULL, 16);
    g_array_append_val(leaders, leader);
}

static int overall_then_heaviest(const void *left, const void *right)
{
    const struct leader *a = left, *b = right;
    return ORDER_OF(a->tid != 0, b->tid != 0) ?: ORDER_OF(b->wait_ns, a->wait_ns);
}

GArray *leading_stacks_list(struct leading_stacks *leading, unsigned count)
{
    GUARD(&leading->mutex);
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(struct leader));
    g_autofree struct lockprof_weighted_stack *tops = g_new(struct lockprof_weighted_stack, count);
    int found = lockprof_aggregator_top_k(leading->aggregator, tops, count);
    for (int i = 0; i < found; i++)
        add_leader(leaders, NULL, tops[i]);
    guint room = leaders->len + count;
    for (unsigned i = 0; i < leading->thread_count; i++) {
        struct lockprof_weighted_stack top;
        if (lockprof_aggregator_thread_top(leading->aggregator, leading->threads[i].key, &top) == 0)
            add_leader(leaders, &leading->threads[i], top);
    }
    g_array_sort(leaders, overall_then_heaviest);
    return g_array_set_size(leaders, MIN(leaders->len, room));
}
