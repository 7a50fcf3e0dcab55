#include "lockprof/aggregator/stacks.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_DEPTH = 256
};

/* Its key runs up to and including its first frame. */
struct branch {
    const struct branch *parent; /* NULL at the root */
    size_t start;                /* the position of frames[0] in a stack */
    const char *frames[];        /* interned, and ended by NULL */
};

struct branch_key {
    const struct branch *parent;
    size_t start;
    const char *first_frame;
};

void stacks_init(struct stacks *stacks)
{
    interner_init(&stacks->names.texts);
    interner_init(&stacks->branches);
    interner_init(&stacks->ends);
}

void stacks_clear(struct stacks *stacks)
{
    interner_clear(&stacks->names.texts);
    interner_clear(&stacks->branches);
    interner_clear(&stacks->ends);
}

static bool intern_frames(struct stacks *stacks, const char *const *frames, size_t count,
                          const char **names)
{
    for (size_t i = 0; i < count; i++)
        if (!(names[i] = names_get(&stacks->names, frames[i])))
            return false;
    names[count] = NULL;
    return true;
}

/* Adds the frames from the key's on, and sets `*end` past those that the returned branch has. */
static const struct branch *add_branch(struct stacks *stacks, const struct branch_key *key,
                                       const char *const *frames, size_t depth, size_t *end)
{
    *end = key->start + 1;
    size_t count = depth - *end;
    const char *usual[USUAL_DEPTH];
    const char **rest = count < USUAL_DEPTH ? usual : calloc(count + 1, sizeof *rest);
    const struct branch *branch = NULL;
    if (rest && intern_frames(stacks, &frames[*end], count, rest)) {
        branch =
            interner_get(&stacks->branches, key, sizeof *key, rest, (count + 1) * sizeof *rest);
        /* Another thread may have added one that only starts the same. */
        for (size_t i = 0; branch && i < count && branch->frames[i + 1] == rest[i]; i++)
            ++*end;
    }
    if (rest != usual)
        free(rest);
    return branch;
}

/* Where the frames leave the branch. Comparing text is cheaper than interning it. */
static size_t follow(const struct branch *branch, const char *const *frames, size_t depth)
{
    size_t at = branch->start + 1;
    for (const char *const *name = &branch->frames[1]; at < depth && *name; name++, at++)
        if (strcmp(*name, frames[at]) != 0)
            break;
    return at;
}

struct lockprof_stack *stacks_intern(struct stacks *stacks, const char *const *frames, size_t depth)
{
    const struct branch *branch = NULL;
    for (size_t at = 0; at < depth;) {
        struct branch_key key = {branch, at, names_get(&stacks->names, frames[at])};
        if (!key.first_frame)
            return NULL;
        if ((branch = interner_find(&stacks->branches, &key, sizeof key)))
            at = follow(branch, frames, depth);
        else if (!(branch = add_branch(stacks, &key, frames, depth, &at)))
            return NULL;
    }
    struct lockprof_stack key = {.branch = branch, .depth = depth};
    size_t key_size = offsetof(struct lockprof_stack, weight);
    return interner_get(&stacks->ends, &key, key_size, NULL, sizeof key - key_size);
}

/* A place on the way from a stack's leaf to the root. */
struct climb {
    const struct branch *branch;
    size_t depth;
    const char *next_frame; /* the stack's frame at `depth`, NULL if it ends there */
};

static void climb_to_parent(struct climb *climb)
{
    const struct branch *branch = climb->branch;
    *climb = (struct climb){branch->parent, branch->start, branch->frames[0]};
}

static bool stack_precedes(const struct lockprof_stack *first, const struct lockprof_stack *second)
{
    struct climb a = {first->branch, first->depth, NULL}, b = {second->branch, second->depth, NULL};
    while (a.branch != b.branch)
        climb_to_parent(!b.branch || (a.branch && a.branch->start > b.branch->start) ? &a : &b);

    /* They part where the first of them leaves the branch that they share. */
    if (a.branch && a.depth > b.depth)
        a.next_frame = a.branch->frames[b.depth - a.branch->start];
    if (a.branch && b.depth > a.depth)
        b.next_frame = a.branch->frames[a.depth - a.branch->start];
    return b.next_frame && (!a.next_frame || strcmp(a.next_frame, b.next_frame) < 0);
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
    for (struct climb at = {stack->branch, stack->depth, NULL}; at.branch; climb_to_parent(&at))
        for (size_t i = at.branch->start; i < at.depth && i < capacity; i++)
            frames[i] = at.branch->frames[i - at.branch->start];
    return stack->depth;
}
