#include "lockprof/report/views.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
    THREADS = 4,
    FUNCTIONS = 12,
    EVERY_THREAD = THREADS
};

static const char *const functions[FUNCTIONS] = {"a", "b", "c", "d", "e", "f",
                                                 "g", "h", "i", "j", "k", "l"};

/* Small weights make ties; lines and locks split one stack's wait over many light rows. */
static void add_waits(struct profile *profile, GRand *random, int64_t wait_ns[][FUNCTIONS])
{
    for (int left = g_rand_int_range(random, 1, 80); left > 0; left--) {
        int function = g_rand_int_range(random, 0, FUNCTIONS);
        int thread = g_rand_int_range(random, 0, THREADS);
        int weight_ns = g_rand_int_range(random, 1, g_rand_int_range(random, 2, 12));
        enum lock_kind kind = g_rand_int_range(random, 0, 5) ? LOCK_MUTEX : LOCK_CONDITION;
        uint32_t frame =
            profile_intern_frame(profile, &(struct profile_frame){.function = functions[function],
                                                                  .line = g_rand_int(random) % 3});
        struct row_key key = {.lock = profile_intern_lock(profile, "lock", kind),
                              .stack = profile_intern_stack(profile, &frame, 1),
                              .thread = (uint32_t)thread};
        profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS].value += weight_ns;
        if (kind == LOCK_MUTEX) {
            wait_ns[thread][function] += weight_ns;
            wait_ns[EVERY_THREAD][function] += weight_ns;
        }
    }
}

static void assert_heaviest(GPtrArray *top, const int64_t *wait_ns)
{
    int best = 0;
    for (int function = 1; function < FUNCTIONS; function++)
        best = wait_ns[function] > wait_ns[best] ? function : best;
    assert_int_equal(top->len, wait_ns[best] > 0);
    if (top->len)
        assert_string_equal(top->pdata[0], functions[best]);
    g_ptr_array_unref(top);
}

static void top_stacks_agree_with_plain_sums(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        struct profile *profile = profile_new();
        for (int thread = 1; thread < THREADS; thread++)
            profile_intern_thread(profile, "worker", thread);
        int64_t wait_ns[THREADS + 1][FUNCTIONS] = {{0}};
        add_waits(profile, random, wait_ns);
        struct summary *summary = summary_new(profile);
        struct top_stacks *tops = top_stacks_new(summary);
        for (uint32_t thread = 0; thread < THREADS; thread++)
            assert_heaviest(top_stack_of_thread(tops, thread), wait_ns[thread]);
        assert_heaviest(top_stack_overall(tops), wait_ns[EVERY_THREAD]);
        top_stacks_free(tops);
        summary_free(summary);
        profile_free(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(top_stacks_agree_with_plain_sums)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
