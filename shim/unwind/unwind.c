#include "shim/unwind/unwind.h"

#include "shim/unwind/arch.h"
#include "shim/unwind/cache.h"
#include "shim/unwind/lookup.h"
#include "shim/unwind/own_stack.h"

#include <errno.h>

enum {
    WORD_BYTES = sizeof(uintptr_t)
};

struct walk {
    struct registers frame; /* its pc, less one, lies in the frame's current instruction */
    uintptr_t signal_frame; /* if a signal interrupted this frame, where all its registers are */
    struct range readable;
    const struct unwind_thread *thread;
};

void unwind_init(void)
{
    int saved_errno = errno;
    readable_init();
    own_stack_init();
    rule_lookup_init();
    errno = saved_errno;
}

static struct range readable_at_start(struct unwind_thread *thread, uintptr_t sp)
{
    if (thread->high == 0) {
        struct range stack = own_stack();
        thread->floor = stack.low;
        thread->low = stack.high;
        atomic_signal_fence(memory_order_release); /* a handler that sees `high` sees the rest */
        thread->high = stack.high;
    }
    if (sp < thread->floor || sp >= thread->high)
        return pages_around(sp, WORD_BYTES);
    if (sp < thread->low)
        thread->low = sp;
    return (struct range){sp, thread->high};
}

static bool read_word(struct walk *walk, uintptr_t address, uintptr_t *value)
{
    if (!range_holds(walk->readable, address, WORD_BYTES)) {
        struct range own = {walk->thread->low, walk->thread->high};
        walk->readable = range_holds(own, address, WORD_BYTES) ? own : readable_pages(address);
        if (walk->readable.high == 0)
            return false;
    }
    *value = load_word(address);
    return true;
}

static bool read_register(struct walk *walk, unsigned number, uintptr_t *value)
{
    if (number == REGISTER_SP || number == REGISTER_FP) {
        *value = number == REGISTER_SP ? walk->frame.sp : walk->frame.fp;
        return true;
    }
    return walk->signal_frame &&
           read_word(walk, walk->signal_frame + signal_frame_offset(number), value);
}

static bool step_over_signal(struct walk *walk)
{
    uintptr_t saved = walk->signal_frame = walk->frame.sp;
    bool is_read = read_word(walk, saved + signal_frame_offset(REGISTER_PC), &walk->frame.pc) &&
                   read_word(walk, saved + signal_frame_offset(REGISTER_SP), &walk->frame.sp) &&
                   read_word(walk, saved + signal_frame_offset(REGISTER_FP), &walk->frame.fp);
    walk->frame.pc++;
    return is_read;
}

static inline uintptr_t add_words(uintptr_t address, intptr_t words)
{
    return address + (uintptr_t)(words * WORD_BYTES);
}

static bool read_return_address(struct walk *walk, union rule rule, uintptr_t cfa, uintptr_t *pc)
{
    if (rule.return_slot == SLOT_UNSAVED)
        return HAS_LINK_REGISTER && read_register(walk, REGISTER_RETURN, pc);
    return read_word(walk, add_words(cfa, rule.return_slot), pc);
}

/* Moves to the caller's frame by any rule. */
static bool step(struct walk *walk, union rule rule)
{
    if (rule.kind == RULE_SIGNAL)
        return step_over_signal(walk);
    struct registers caller = walk->frame;
    if (rule.kind < RULE_OFFSET || !read_register(walk, rule.cfa_register, &caller.sp))
        return false;
    caller.sp = add_words(caller.sp, rule.cfa_words);
    if (rule.kind == RULE_REALIGNED && !read_word(walk, caller.sp, &caller.sp))
        return false;
    /* Only an interrupted function can be without a frame. Anything else would be a loop. */
    if (caller.sp <= walk->frame.sp && !walk->signal_frame)
        return false;
    uintptr_t fp_at = rule.fp_slot == SLOT_AT_FP ? caller.fp : add_words(caller.sp, rule.fp_slot);
    if ((rule.fp_slot != SLOT_UNSAVED && !read_word(walk, fp_at, &caller.fp)) ||
        !read_return_address(walk, rule, caller.sp, &caller.pc))
        return false;
    caller.pc = strip_signature(caller.pc);
    walk->frame = caller;
    walk->signal_frame = 0;
    return true;
}

static union rule rule_for(uintptr_t pc)
{
    union rule rule;
    return rule_cache_get(pc - 1, &rule) ? rule : rule_lookup(pc - 1);
}

__attribute__((noinline)) size_t unwind_stack(struct unwind_thread *thread, uintptr_t *frames,
                                              size_t capacity, bool *truncated)
{
    struct walk walk = {.frame = current_registers(), .thread = thread};
    walk.readable = readable_at_start(thread, walk.frame.sp);
    union rule rule = rule_for(++walk.frame.pc);
    size_t count = 0;
    while (step(&walk, rule)) {
        rule = walk.frame.pc ? rule_for(walk.frame.pc) : rule_of_kind(RULE_ROOT);
        if (walk.frame.pc == 0 || (rule.kind == RULE_NOT_CODE))
            break;
        if (count == capacity) {
            *truncated = true;
            return count;
        }
        frames[count++] = walk.frame.pc;
    }
    *truncated = rule.kind != RULE_ROOT;
    return count;
}
