#include "lockprof/observe/leading_stacks.h"

#include <setjmp.h>

#include <cmocka.h>

enum {
    STACKS = 5 * LEADING_MOST_WEIGHTS,
    THREADS = 500,
};

static struct call_site sites[STACKS];

static void wait_on(struct leading_stacks *leading, GPtrArray *stacks, int tid, int stack,
                    double wait_ns)
{
    struct lock_ref lock = {.stack = stacks->pdata[stack], .kind = LOCK_MUTEX};
    leading_stacks_record(leading, "server", tid, &lock, wait_ns);
}

static void stacks_stay_few_and_old_and_new_leaders_keep_their_wait(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < STACKS; i++) {
        struct seen_stack *stack = g_malloc0(sizeof *stack + sizeof(void *));
        stack->frames[stack->depth++] = &sites[i];
        g_ptr_array_add(stacks, stack);
    }
    struct leading_stacks *leading = leading_stacks_new();
    /* Stack 0 leads overall, although in no thread. */
    for (int tid = 1; tid <= THREADS; tid++)
        wait_on(leading, stacks, tid, 0, 1);
    for (int i = 1; i < STACKS; i++)
        wait_on(leading, stacks, 1 + i % THREADS, i, i == STACKS - 1000 ? 100 : 2);

    g_autoptr(GArray) leaders = leading_stacks_list(leading, STACKS);
    assert_in_range(leaders->len, LEADING_MOST_WEIGHTS / 2, LEADING_MOST_WEIGHTS + THREADS);
    const struct leader *first = &g_array_index(leaders, struct leader, 0), *second = first + 1;
    assert_ptr_equal(first->frames[0], &sites[0]);
    assert_int_equal(first->wait_ns, THREADS);
    assert_ptr_equal(second->frames[0], &sites[STACKS - 1000]);
    assert_int_equal(second->wait_ns, 100);
    leading_stacks_free(leading);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_stay_few_and_old_and_new_leaders_keep_their_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
