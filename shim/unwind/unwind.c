#include "shim/unwind/unwind.h"

#include "shim/unwind/arch.h"
#include "shim/unwind/cache.h"
#include "shim/unwind/find_module.h"
#include "shim/unwind/lookup.h"
#include "shim/unwind/own_stack.h"

#include <errno.h>

enum {
    WORD_BYTES = sizeof(uintptr_t)
};

struct walk {
    struct registers frame; /* its pc serves only to find `rule` */
    union rule rule;
    uintptr_t signal_frame; /* if a signal interrupted this frame, where all its registers are */
    struct range readable;
    const struct unwind_thread *thread;
};

void unwind_init(void)
{
    int saved_errno = errno;
    readable_init();
    find_module_init();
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

static bool read_return_address(struct walk *walk, union rule rule, uintptr_t base, uintptr_t *pc)
{
    if (rule.return_slot == SLOT_UNSAVED)
        return HAS_LINK_REGISTER && read_register(walk, REGISTER_RETURN, pc);
    return read_word(walk, add_words(base, rule.return_slot), pc);
}

/* Moves to the caller's frame by any rule. */
static bool step(struct walk *walk, union rule rule)
{
    if (rule.kind == RULE_SIGNAL)
        return step_over_signal(walk);
    if (rule.kind != RULE_OFFSET && rule.kind != RULE_REALIGNED && rule.kind != RULE_LARGE)
        return false;
    struct registers caller = {.fp = walk->frame.fp};
    if (!read_register(walk, rule.cfa_register, &caller.sp))
        return false;
    caller.sp = add_words(caller.sp, rule.cfa_words);
    if (rule.kind == RULE_REALIGNED && !read_word(walk, caller.sp, &caller.sp))
        return false;
    /* Only an interrupted function can be without a frame. Anything else would be a loop. */
    if (caller.sp <= walk->frame.sp && !walk->signal_frame)
        return false;
    uintptr_t base = add_words(caller.sp, rule.kind == RULE_LARGE ? -rule.cfa_words - 1 : 0);
    uintptr_t fp_at = rule.fp_slot == SLOT_AT_FP ? caller.fp : add_words(base, rule.fp_slot);
    if ((rule.fp_slot != SLOT_UNSAVED && !read_word(walk, fp_at, &caller.fp)) ||
        !read_return_address(walk, rule, base, &caller.pc))
        return false;
    caller.pc = strip_signature(caller.pc);
    walk->frame = caller;
    walk->signal_frame = 0;
    return true;
}

/*
 * The same as `step`, for as long as frames are of the usual kind, cached and in the readable
 * range. Nearly all the time goes here, so it calls nothing and works in registers.
 */
__attribute__((noinline)) static uintptr_t *step_quickly(struct walk *walk, uintptr_t *out,
                                                         const uintptr_t *end)
{
    uintptr_t sp = walk->frame.sp, fp = walk->frame.fp;
    uintptr_t last = walk->readable.high - WORD_BYTES;
    uint64_t rule_bits = walk->rule.bits; /* gcc would split a union, and join it slowly */
    if (walk->signal_frame || !range_holds(walk->readable, sp, WORD_BYTES))
        return out;
    while (out < end) {
        union rule rule = {.bits = rule_bits};
        /* Either way the slots lie between sp and the CFA, so that one bound covers them. */
        uintptr_t cfa = add_words(sp, rule.cfa_words);
        if (__builtin_expect(!rule.is_usual_from_sp, 0)) {
            if (!rule.is_usual_from_fp || fp < sp || fp > last)
                break;
            cfa = add_words(fp, rule.cfa_words);
        }
        if (cfa > last)
            break;
        uintptr_t pc =
            strip_signature(load_word(add_words(cfa, HAS_LINK_REGISTER ? rule.return_slot : -1)));
        union rule next;
        if (!rule_cache_get(pc, &next))
            break;
        uintptr_t saved_fp = load_word(add_words(cfa, rule.fp_slot));
        fp = rule.fp_slot == SLOT_UNSAVED ? fp : saved_fp;
        sp = cfa;
        rule_bits = next.bits;
        *out++ = pc;
    }
    walk->frame.sp = sp;
    walk->frame.fp = fp;
    walk->rule.bits = rule_bits;
    return out;
}

static union rule rule_for(uintptr_t pc)
{
    union rule rule;
    if (pc == 0)
        return rule_of_kind(RULE_ROOT);
    return rule_cache_get(pc, &rule) ? rule : rule_lookup(pc);
}

__attribute__((noinline)) size_t unwind_stack(struct unwind_thread *thread, uintptr_t *frames,
                                              size_t capacity, bool *truncated)
{
    struct walk walk = {.frame = current_registers(), .thread = thread};
    walk.readable = readable_at_start(thread, walk.frame.sp);
    walk.rule = rule_for(++walk.frame.pc);
    uintptr_t *out = frames;
    for (;;) {
        out = step_quickly(&walk, out, frames + capacity);
        if (out == frames + capacity || !step(&walk, walk.rule))
            break;
        walk.rule = rule_for(walk.frame.pc);
        if (walk.frame.pc == 0 || walk.rule.kind == RULE_NOT_CODE)
            break;
        *out++ = walk.frame.pc;
    }
    if (out < frames + capacity)
        *out = walk.rule.kind == RULE_NOT_CODE ? walk.frame.pc : 0;
    *truncated = walk.rule.kind != RULE_ROOT;
    return (size_t)(out - frames);
}

void unwind_forget(void)
{
    rule_cache_clear();
}
