#include "lockprof/aggregator/stacks.h"

#include <stdlib.h>

#define KEY_SIZE offsetof(struct lockprof_stack, names)

enum {
    USUAL_DEPTH = 256
};

void stacks_init(struct stacks *stacks)
{
    interner_init(&stacks->names);
    interner_init(&stacks->branches);
}

void stacks_clear(struct stacks *stacks)
{
    interner_clear(&stacks->names);
    interner_clear(&stacks->branches);
}

/*
 * Adds the stack of which `head` is all but the frames, and sets `*is_whole`. If another thread has
 * just added one with the same key, it returns that one, which may go on differently.
 */
static struct lockprof_stack *add_branch(struct stacks *stacks, const struct lockprof_stack *head,
                                         const char *const *frames, bool *is_whole)
{
    union {
        struct lockprof_stack stack;
        char room[sizeof *head + USUAL_DEPTH * sizeof head->frames[0]];
    } usual;
    size_t count = head->depth - head->start, frames_size = count * sizeof head->frames[0];
    struct lockprof_stack *draft =
        count <= USUAL_DEPTH ? &usual.stack : malloc(sizeof *head + frames_size);
    struct lockprof_stack *added = NULL;
    if (draft) {
        memcpy(draft, head, sizeof *head);
        if (!count || names_get_all(&stacks->names, &frames[head->start], count, draft->frames))
            added = interner_entry(&stacks->branches,
                                   interner_add(&stacks->branches, interner_key(draft, KEY_SIZE),
                                                sizeof *head + frames_size));
    }
    *is_whole = added && added->depth == head->depth &&
                memcmp(added->frames, draft->frames, frames_size) == 0;
    if (draft != &usual.stack)
        free(draft);
    return added;
}

/* Where the frames leave the branch. Comparing text is cheaper than interning it. */
static uint32_t follow(const struct lockprof_stack *branch, const char *const *frames,
                       uint32_t depth)
{
    uint32_t at = branch->start + 1, end = depth < branch->depth ? depth : branch->depth;
    for (const arena_ref *name = &branch->frames[1]; at < end; name++, at++)
        if (strcmp(name_text(branch->names, *name), frames[at]) != 0)
            break;
    return at;
}

struct lockprof_stack *stacks_intern(struct stacks *stacks, const char *const *frames,
                                     uint32_t depth)
{
    struct lockprof_stack head = {.names = &stacks->names, .depth = depth};
    for (;;) {
        head.first_frame = 0;
        if (head.start < depth &&
            !(head.first_frame = names_get(&stacks->names, frames[head.start])))
            return NULL;
        bool is_whole = head.start == depth;
        struct lockprof_stack *branch = interner_entry(
            &stacks->branches, interner_find(&stacks->branches, interner_key(&head, KEY_SIZE)));
        if (!branch)
            branch = add_branch(stacks, &head, frames, &is_whole);
        if (!branch || is_whole)
            return branch;
        head.parent = branch;
        head.start = follow(branch, frames, depth);
        if (head.start == depth && depth == branch->depth)
            return branch;
    }
}

/* A place on the way from a stack's leaf to the root. */
struct climb {
    const struct lockprof_stack *branch;
    uint32_t depth;
    arena_ref next_frame; /* the stack's frame at `depth`, 0 if it ends there */
};

static void climb_to_parent(struct climb *climb)
{
    const struct lockprof_stack *branch = climb->branch;
    *climb = (struct climb){branch->parent, branch->start, branch->first_frame};
}

static bool stack_precedes(const struct lockprof_stack *first, const struct lockprof_stack *second)
{
    struct climb a = {first, first->depth, 0}, b = {second, second->depth, 0};
    while (a.branch != b.branch)
        climb_to_parent(!b.branch || (a.branch && a.branch->start > b.branch->start) ? &a : &b);

    /* They part where the first of them leaves the branch that they share. */
    if (a.branch && a.depth > b.depth)
        a.next_frame = a.branch->frames[b.depth - a.branch->start];
    if (a.branch && b.depth > a.depth)
        b.next_frame = a.branch->frames[a.depth - a.branch->start];
    if (!a.next_frame || !b.next_frame)
        return b.next_frame != 0;
    return strcmp(name_text(first->names, a.next_frame), name_text(first->names, b.next_frame)) < 0;
}

bool stack_outranks(struct lockprof_weighted_stack a, struct lockprof_weighted_stack b)
{
    return a.weight != b.weight ? a.weight > b.weight : stack_precedes(a.stack, b.stack);
}

size_t lockprof_stack_depth(const struct lockprof_stack *stack)
{
    return stack->depth;
}

size_t lockprof_stack_frames(const struct lockprof_stack *stack, const char **frames,
                             size_t capacity)
{
    for (struct climb at = {stack, stack->depth, 0}; at.branch; climb_to_parent(&at))
        for (size_t i = at.branch->start; i < at.depth && i < capacity; i++)
            frames[i] = name_text(stack->names, at.branch->frames[i - at.branch->start]);
    return stack->depth;
}
