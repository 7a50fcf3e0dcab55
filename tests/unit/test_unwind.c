/* The unwinder against libunwind, frame by frame. */
#define UNW_LOCAL_ONLY
#include "shim/unwind/unwind.h"
#include "tests/unwind/shapes.h"

#include <libunwind.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum {
    CAPACITY = 1024
};

static unsigned visits, differences;

static __attribute__((noinline)) void compare_with_libunwind(void)
{
    static __thread struct unwind_thread thread;
    uintptr_t frames[CAPACITY];
    bool truncated;
    size_t count = unwind_stack(&thread, frames, CAPACITY, &truncated);

    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    size_t depth = 1; /* the two calls are at different places in this frame */
    for (unw_word_t pc; unw_step(&cursor) > 0; depth++) {
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        pc += unw_is_signal_frame(&cursor) > 0;
        differences += depth >= count || frames[depth] != pc;
    }
    differences += truncated || depth != count || count < 4;
    visits++;
}

static void agrees_cold_and_warm(void **state)
{
    const struct shape *shape = *state;
    visits = differences = 0;
    unwind_forget();
    shape->build(compare_with_libunwind);
    shape->build(compare_with_libunwind);
    assert_true(visits >= 2);
    assert_int_equal(differences, 0);
}

int main(void)
{
    struct CMUnitTest tests[shape_count];
    for (size_t i = 0; i < shape_count; i++)
        tests[i] = (struct CMUnitTest){.name = shapes[i].name,
                                       .test_func = agrees_cold_and_warm,
                                       .initial_state = (void *)&shapes[i]};
    unwind_init();
    return _cmocka_run_group_tests("unwind", tests, shape_count, NULL, NULL);
}
