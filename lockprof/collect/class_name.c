#include "lockprof/collect/class_name.h"

#include "lockprof/base/names.h"
#include "lockprof/collect/takers.h"
#include "lockprof/profile/own_code.h"

static struct module_call call_at(struct translator *translator, segment_address address)
{
    return (struct module_call){translator_module(translator, address),
                                segment_address_offset(address)};
}

static char *site_name(struct translator *translator, const struct profile_frame *frame,
                       segment_address address)
{
    return call_name(frame, call_at(translator, address));
}

/*
 * A stripped library makes all its locks at one offset, which says nothing of what each is for.
 * The nearest named caller, from `depth` outwards, does. Takes `offset_name`.
 */
static char *with_named_caller(struct translator *translator, const struct segment_stack *stack,
                               uint32_t depth, char *offset_name)
{
    const segment_address *addresses = &translator->copy->frames[stack->first_frame];
    while (++depth < stack->depth) {
        struct module *module = translator_module(translator, addresses[depth]);
        size_t count = 0;
        const struct profile_frame *frames =
            module ? module_frames(module, segment_address_offset(addresses[depth]), &count) : NULL;
        while (count-- > 0) {
            if (frame_is_unnamed(&frames[count]) || name_is_lock_plumbing(frames[count].function))
                continue;
            g_autofree char *offset = offset_name;
            g_autofree char *caller = site_name(translator, &frames[count], addresses[depth]);
            return g_strconcat(offset, " < ", caller, NULL);
        }
    }
    return offset_name;
}

struct own_frame {
    const struct profile_frame *frame; /* NULL if no address is in a module */
    segment_address address;
    uint32_t depth;
    bool is_plumbing;
};

/* The innermost frame that is not plumbing; if all are, the outermost. */
static struct own_frame find_own_frame(struct translator *translator,
                                       const segment_address *addresses, uint32_t count,
                                       bool sees_tail_calls)
{
    struct own_frame own = {.is_plumbing = true};
    for (uint32_t depth = 0; depth < count; depth++) {
        struct module *module = translator_module(translator, addresses[depth]);
        uint64_t offset = segment_address_offset(addresses[depth]);
        size_t inlined = 0;
        const struct profile_frame *frames =
            module ? module_frames(module, offset, &inlined) : NULL;
        const struct profile_frame *callee =
            module && sees_tail_calls ? module_callee(module, offset) : NULL;
        if (callee && !name_is_lock_plumbing(callee->function))
            return (struct own_frame){callee, 0, depth, false};
        while (inlined-- > 0) {
            own = (struct own_frame){&frames[inlined], addresses[depth], depth,
                                     name_is_lock_plumbing(frames[inlined].function)};
            if (!own.is_plumbing)
                return own;
        }
    }
    return own;
}

static struct own_frame own_frame_in(struct translator *translator, uint32_t index, bool is_release)
{
    const struct segment_stack *stack = &translator->copy->stacks[index];
    return find_own_frame(translator, &translator->copy->frames[stack->first_frame],
                          index ? stack->depth : 0, is_release);
}

/* A function that makes locks for many callers is a wrapper. The code says so, in every run alike.
 */
static struct own_frame find_maker(struct translator *translator, uint32_t index)
{
    const struct segment_stack *stack = &translator->copy->stacks[index];
    const segment_address *addresses = &translator->copy->frames[stack->first_frame];
    struct own_frame own = own_frame_in(translator, index, false);
    for (uint32_t next; own.frame && !own.is_plumbing && (next = own.depth + 1) < stack->depth;) {
        struct own_frame caller =
            find_own_frame(translator, addresses + next, stack->depth - next, false);
        if (!call_is_common(call_at(translator, addresses[next])) || caller.is_plumbing)
            break;
        own = caller;
        own.depth += next;
    }
    return own;
}

static char *first_site_name(struct translator *translator, const struct segment_lock *lock)
{
    struct own_frame own = lock->origin == ORIGIN_INITIALISED
                               ? find_maker(translator, lock->stack)
                               : own_frame_in(translator, lock->stack, false);
    if (!own.frame)
        return g_strdup(NAME_UNKNOWN);
    char *name = site_name(translator, own.frame, own.address);
    /* Who takes a lock differs from call to call; who makes it does not. */
    bool needs_caller = !own.is_plumbing && lock->origin == ORIGIN_INITIALISED &&
                        frame_is_unnamed(own.frame) && frame_is_in_library(own.frame);
    return needs_caller ? with_named_caller(translator, &translator->copy->stacks[lock->stack],
                                            own.depth, name)
                        : name;
}

static void add_taker(struct translator *translator, uint32_t lock, struct own_frame own,
                      struct taker taker)
{
    if (own.is_plumbing || !(taker.calls > 0))
        return;
    g_autofree char *name = site_name(translator, own.frame, own.address);
    taker.function = own.frame->function;
    taker.name = name;
    takers_add(translator->takers, lock, &taker);
}

static void add_row_taker(struct translator *translator, const struct segment_row *row)
{
    struct taker taker = {.calls = row->count.value, .samples = row->samples};
    struct own_frame own = {.is_plumbing = true};
    if (row->role == ROLE_HOLD || row->role == ROLE_BLAME) {
        own = find_own_frame(translator, &row->acquired_at, 1, false);
        taker.sighting = own.is_plumbing ? SIGHTING_RELEASE : SIGHTING_ACQUISITION;
        if (own.is_plumbing)
            own = own_frame_in(translator, row->stack, true);
        if (row->role == ROLE_BLAME)
            taker = (struct taker){.sighting = SIGHTING_BLAME, .calls = 1};
    } else if (role_meaning(row->role)->count != METRIC_NONE) {
        own = own_frame_in(translator, row->stack, false);
        taker.sighting = SIGHTING_WAIT;
    }
    add_taker(translator, row->lock, own, taker);
}

static void gather_takers(struct translator *translator)
{
    const struct segment_copy *copy = translator->copy;
    translator->takers = takers_new();
    for (uint32_t i = 0; i < copy->header.counts[TABLE_ROWS]; i++)
        if (copy->locks[copy->rows[i].lock].origin == ORIGIN_FIRST_TAKEN)
            add_row_taker(translator, &copy->rows[i]);
    for (uint32_t i = 0; i < copy->header.counts[TABLE_LOCKS]; i++)
        if (copy->locks[i].origin == ORIGIN_FIRST_TAKEN)
            add_taker(translator, i, own_frame_in(translator, copy->locks[i].stack, false),
                      (struct taker){.sighting = SIGHTING_WAIT, .calls = 1});
    for (uint32_t i = 0; i < copy->header.counts[TABLE_LOCKS]; i++)
        if (copy->locks[i].marked_as)
            takers_link(translator->takers, i, copy->locks[i].marked_as);
}

static char *sleep_name(struct translator *translator, const struct segment_lock *lock)
{
    const struct segment_stack *stack = &translator->copy->stacks[lock->stack];
    struct module_call *calls = g_new(struct module_call, stack->depth);
    for (uint32_t depth = 0; depth < stack->depth; depth++)
        calls[depth] = call_at(translator, translator->copy->frames[stack->first_frame + depth]);
    char *name = sleep_class_name(calls, stack->depth, lock->kind);
    g_free(calls);
    return name;
}

char *class_name(struct translator *translator, uint32_t index)
{
    const struct segment_lock *lock = &translator->copy->locks[index];
    if (lock->stack == 0)
        return g_strdup(NAME_OTHER);
    if (lock->origin == ORIGIN_SLEPT_AT)
        return sleep_name(translator, lock);
    if (lock->origin == ORIGIN_FIRST_TAKEN && !translator->takers)
        gather_takers(translator);
    const char *name =
        lock->origin == ORIGIN_FIRST_TAKEN ? takers_name(translator->takers, index) : NULL;
    return name ? g_strdup(name) : first_site_name(translator, lock);
}
