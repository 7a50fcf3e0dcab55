#include <lockprof/aggregator.h>
#include <lockprof/random.h>

#include <errno.h>
#include <float.h>
#include <glib.h>
#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

typedef struct lockprof_aggregator Aggregator;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aggregator, lockprof_aggregator_free)

/* Stacks are written "a,b". A comma sorts before a letter, so such texts sort as their lists do. */
static void record(Aggregator *aggregator, const char *thread, const char *stack, double weight)
{
    g_auto(GStrv) frames = g_strsplit(stack, ",", -1);
    assert_int_equal(lockprof_aggregator_record(aggregator, thread, (const char **)frames,
                                                g_strv_length(frames), weight),
                     0);
}

static void assert_stack(struct lockprof_weighted_stack found, const char *stack, double weight)
{
    size_t depth = lockprof_stack_depth(found.stack);
    g_autofree const char **frames = g_new0(const char *, depth + 1);
    assert_int_equal(lockprof_stack_frames(found.stack, frames, depth), depth);
    g_autofree char *text = g_strjoinv(",", (char **)frames);
    assert_string_equal(text, stack);
    assert_true(found.weight == weight);
}

/* Overall if `thread` is NULL. A NULL `stack` is "none". */
static void assert_top(Aggregator *aggregator, const char *thread, const char *stack, double weight)
{
    struct lockprof_weighted_stack top;
    int status = thread ? lockprof_aggregator_thread_top(aggregator, thread, &top)
                        : lockprof_aggregator_top(aggregator, &top);
    assert_int_equal(status, stack ? 0 : -ENOENT);
    if (stack)
        assert_stack(top, stack, weight);
}

static void two_workers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    record(aggregator, "worker-1", "main,physics", 1);
    record(aggregator, "worker-1", "main,physics", 1);
    record(aggregator, "worker-2", "main,render", 1);
    record(aggregator, "worker-2", "main,physics", 1);
    assert_top(aggregator, NULL, "main,physics", 3);
    assert_top(aggregator, "worker-1", "main,physics", 2);
    assert_top(aggregator, "worker-2", "main,physics", 1);
}

static void none_differs_from_the_empty_stack(void **state G_GNUC_UNUSED)
{
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    struct lockprof_weighted_stack top[2];
    assert_top(aggregator, NULL, NULL, 0);
    assert_top(aggregator, "t", NULL, 0);
    assert_int_equal(lockprof_aggregator_top_k(aggregator, top, 2), 0);
    assert_int_equal(lockprof_aggregator_record(aggregator, "t", NULL, 0, 0), 0);
    record(aggregator, "t", "frame", 0);
    assert_top(aggregator, NULL, "", 0);
    assert_top(aggregator, "t", "", 0);
    assert_top(aggregator, "frame", NULL, 0);
    assert_int_equal(lockprof_aggregator_top_k(aggregator, NULL, 0), 0);
}

static void ties_go_to_the_smallest_list(void **state G_GNUC_UNUSED)
{
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    const char *descending[] = {"\xc3\xa9", "b", "ab", "a,c", "a,b,z", "a,b", "a", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(descending); i++) {
        record(aggregator, "t", descending[i], 2.5);
        assert_top(aggregator, NULL, descending[i], 2.5);
        assert_top(aggregator, "t", descending[i], 2.5);
    }
}

static void a_refused_record_changes_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    const char *frames[] = {"a", NULL};
    const double bad_weights[] = {-1, NAN, INFINITY};
    for (size_t i = 0; i < G_N_ELEMENTS(bad_weights); i++)
        assert_int_equal(lockprof_aggregator_record(aggregator, "t", frames, 1, bad_weights[i]),
                         -EINVAL);
    assert_int_equal(lockprof_aggregator_record(aggregator, NULL, frames, 1, 1), -EINVAL);
    assert_int_equal(lockprof_aggregator_record(aggregator, "t", NULL, 1, 1), -EINVAL);
    assert_int_equal(lockprof_aggregator_record(aggregator, "t", frames, 2, 1), -EINVAL);
    assert_int_equal(lockprof_aggregator_record(aggregator, "t", frames, SIZE_MAX, 1), -EINVAL);
    assert_top(aggregator, NULL, NULL, 0);

    record(aggregator, "t", "a", DBL_MAX);
    assert_int_equal(lockprof_aggregator_record(aggregator, "u", frames, 1, DBL_MAX), -ERANGE);
    assert_top(aggregator, NULL, "a", DBL_MAX);
    assert_top(aggregator, "u", NULL, 0);
}

static void deep_stacks_and_long_frames_are_kept_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    g_autofree char *long_frame = g_strnfill(3 << 20, 'x');
    g_autoptr(GString) stack = g_string_new(long_frame);
    for (int i = 0; i < 20000; i++)
        g_string_append_printf(stack, ",f%d", i % 7);
    record(aggregator, "t", stack->str, 1);
    assert_top(aggregator, "t", stack->str, 1);

    struct lockprof_weighted_stack top;
    const char *frames[3] = {0};
    assert_int_equal(lockprof_aggregator_top(aggregator, &top), 0);
    assert_int_equal(lockprof_stack_frames(top.stack, frames, 2), 20001);
    assert_string_equal(frames[1], "f0");
    assert_null(frames[2]);
}

/* Among this many names, some dozen pairs have the same 32-bit hash. */
static void names_with_one_hash_stay_apart(void **state G_GNUC_UNUSED)
{
    enum {
        COUNT = 400000
    };
    static char names[COUNT][8];
    static const char *frames[COUNT];
    for (int i = 0; i < COUNT; i++) {
        g_snprintf(names[i], sizeof names[i], "%07d", i);
        frames[i] = names[i];
    }
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    struct lockprof_weighted_stack top;
    assert_int_equal(lockprof_aggregator_record(aggregator, "t", frames, COUNT, 1), 0);
    assert_int_equal(lockprof_aggregator_top(aggregator, &top), 0);
    assert_int_equal(lockprof_stack_frames(top.stack, frames, COUNT), COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_string_equal(frames[i], names[i]);
}

/* The naive model: a list of totals, sorted for every question. */
struct total {
    char stack[32];
    double weight;
};

static void model_add(GArray *totals, const struct total *sample)
{
    for (guint i = 0; i < totals->len; i++) {
        struct total *total = &g_array_index(totals, struct total, i);
        if (strcmp(total->stack, sample->stack) == 0) {
            total->weight += sample->weight;
            return;
        }
    }
    g_array_append_vals(totals, sample, 1);
}

static int compare_totals(const void *first, const void *second)
{
    const struct total *a = first, *b = second;
    return a->weight != b->weight ? (a->weight > b->weight ? -1 : 1) : strcmp(a->stack, b->stack);
}

static const struct total *model_sorted(GArray *totals)
{
    g_array_sort(totals, compare_totals);
    return (const struct total *)totals->data;
}

static unsigned below(struct lockprof_random *random, unsigned limit)
{
    return (unsigned)(lockprof_random_uniform(random) * limit);
}

static struct total random_sample(struct lockprof_random *random, unsigned names, unsigned depths)
{
    static const char *const frames[] = {"b", "a", "ab", "c", "ba"};
    struct total sample = {.weight = below(random, 4) * 0.5};
    for (unsigned i = 0, depth = below(random, depths); i < depth; i++) {
        g_strlcat(sample.stack, i ? "," : "", sizeof sample.stack);
        g_strlcat(sample.stack, frames[below(random, names)], sizeof sample.stack);
    }
    return sample;
}

static void assert_top_k(Aggregator *aggregator, GArray *model, unsigned k)
{
    g_autofree struct lockprof_weighted_stack *top = g_new(struct lockprof_weighted_stack, k);
    const struct total *expected = model_sorted(model);
    assert_int_equal(lockprof_aggregator_top_k(aggregator, top, k), MIN(k, model->len));
    for (unsigned i = 0; i < MIN(k, model->len); i++)
        assert_stack(top[i], expected[i].stack, expected[i].weight);
    assert_top(aggregator, NULL, expected->stack, expected->weight);
}

static void follow_the_model(uint64_t seed)
{
    static const char *const threads[] = {"", "a", "worker"};
    struct lockprof_random random = {.state = seed};
    g_autoptr(Aggregator) aggregator = lockprof_aggregator_new();
    GArray *models[G_N_ELEMENTS(threads) + 1], **overall = &models[G_N_ELEMENTS(threads)];
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++)
        models[i] = g_array_new(FALSE, FALSE, sizeof(struct total));

    unsigned names = 1 + below(&random, 5), depths = 2 + below(&random, 8);
    for (int step = 0; step < 800; step++) {
        struct total sample = random_sample(&random, names, depths);
        unsigned thread = below(&random, G_N_ELEMENTS(threads));
        record(aggregator, threads[thread], sample.stack, sample.weight);
        model_add(models[thread], &sample);
        model_add(*overall, &sample);
        const struct total *best = model_sorted(models[thread]);
        assert_top(aggregator, threads[thread], best->stack, best->weight);
        if (step < 30 || step % 50 == 49)
            assert_top_k(aggregator, *overall, 1 + below(&random, 2 * (*overall)->len));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++)
        g_array_unref(models[i]);
}

static void agrees_with_a_naive_model(void **state G_GNUC_UNUSED)
{
    for (uint64_t seed = 1; seed <= 60; seed++)
        follow_the_model(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_workers),
        cmocka_unit_test(none_differs_from_the_empty_stack),
        cmocka_unit_test(ties_go_to_the_smallest_list),
        cmocka_unit_test(a_refused_record_changes_nothing),
        cmocka_unit_test(deep_stacks_and_long_frames_are_kept_whole),
        cmocka_unit_test(names_with_one_hash_stay_apart),
        cmocka_unit_test(agrees_with_a_naive_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
