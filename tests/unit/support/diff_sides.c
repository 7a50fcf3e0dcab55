#include "tests/unit/support/diff_sides.h"

#include "lockprof/diff/gate.h"

#include <math.h>

struct profile *before, *after;
struct diff *result;

struct profile *new_run(int seconds)
{
    struct profile *profile = profile_new();
    profile->has_intervals = profile->used_locks = true;
    profile_add_span(profile, (struct span){SECOND_NS, seconds * SECOND_NS});
    return profile;
}

int set_up(G_GNUC_UNUSED void **state)
{
    before = new_run(10);
    after = new_run(10);
    return 0;
}

int tear_down(G_GNUC_UNUSED void **state)
{
    g_clear_pointer(&result, diff_free);
    profile_free(before);
    profile_free(after);
    return 0;
}

struct row_key key_of(struct profile *profile, const char *lock, const char *function)
{
    return (struct row_key){.lock = profile_intern_lock(profile, lock, LOCK_MUTEX),
                            .stack = profile_intern_marker(profile, function)};
}

struct profile_row *use(struct profile *profile, const char *lock, const char *function,
                        int64_t wait_ms)
{
    struct row_key key = key_of(profile, lock, function);
    struct profile_row *row = profile_row_for(profile, &key);
    row->metrics[METRIC_WAIT_NS].value = row->metrics[METRIC_BLAME_NS].value = wait_ms * 1000000;
    row->metrics[METRIC_CONTENTIONS].value = wait_ms ? 10000 : 0;
    row->metrics[METRIC_ACQUISITIONS].value = 100000;
    return row;
}

void change(const char *lock, int64_t before_ms, int64_t after_ms)
{
    use(before, lock, "serve", before_ms);
    use(after, lock, "serve", after_ms);
}

void hold(struct profile *profile, int64_t wait_ms, int64_t holds, uint64_t hold_ns)
{
    struct profile_row *row = use(profile, "log", "serve", wait_ms);
    row->metrics[METRIC_WAIT_NS].variance = pow(0.5e6 * (double)wait_ms, 2);
    row->metrics[METRIC_ACQUISITIONS].value = holds;
    struct histogram *histogram = &profile_lock_at(profile, row->key.lock)->hold;
    histogram_add(histogram, histogram_bucket(hold_ns), holds - 100);
    histogram_add(histogram, histogram_bucket(20000000), 100);
}

void keep_waiting(struct profile *profile, const char *lock, int seconds)
{
    struct profile_wait wait = {.key = key_of(profile, lock, "stuck"),
                                .span = {SECOND_NS, seconds * SECOND_NS},
                                .trace_id = ""};
    g_array_append_val(profile->live_waits, wait);
}

enum verdict compare_per(enum diff_per per)
{
    struct diff_run runs[] = {{"before", before, .work = 100}, {"after", after, .work = 400}};
    struct diff_request request = {.runs = {&runs[0], &runs[1]},
                                   .run_count = {1, 1},
                                   .per = per,
                                   .method = DIFF_DEFAULT_METHOD};
    diff_free(result);
    result = diff_compare(&request, NULL);
    assert_non_null(result);
    return result->verdict;
}

enum verdict compare(void)
{
    return compare_per(PER_SECOND);
}

const struct diff_lock *lock_named(const char *name)
{
    unsigned i = 0;
    while (i < result->locks->len && strcmp(diff_lock_at(result, i)->name, name) != 0)
        i++;
    assert_true(i < result->locks->len);
    return diff_lock_at(result, i);
}

const char *first_function(const char *lock, enum diff_role role)
{
    const struct diff_stack *stack = diff_stack_at(lock_named(lock)->stacks[role], 0);
    uint32_t frame = profile_stack_at(stack->profile, stack->stack)->frames[0];
    return profile_frame_at(stack->profile, frame)->function;
}

bool fails_gate(double limit_pct)
{
    g_autofree char *regression = diff_regression(result, limit_pct);
    return regression != NULL;
}
