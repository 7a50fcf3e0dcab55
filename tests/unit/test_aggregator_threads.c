/* The aggregator while several threads record and query. */
#include "lockprof/aggregator/reclaim.h"

#include <lockprof/aggregator.h>

#include <glib.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>

#include <cmocka.h>

enum {
    WRITERS = 4,
    READERS = 2,
    STACKS = 20000,
    TOP = 20
};

struct race {
    struct lockprof_aggregator *aggregator;
    pthread_barrier_t start;
    atomic_int writers_started, writers_done;
    atomic_int finished_stacks; /* every stack below this has had the first writer's record */
};

/* Stack n is [main, n / 100, n], and every writer records it once with weight n. */
static bool record_stack(struct lockprof_aggregator *aggregator, const char *thread, int n)
{
    char group[16], leaf[16];
    snprintf(group, sizeof group, "%d", n / 100);
    snprintf(leaf, sizeof leaf, "%d", n);
    return lockprof_aggregator_record(aggregator, thread, (const char *[]){"main", group, leaf}, 3,
                                      n) == 0;
}

static int stack_number(const struct lockprof_stack *stack)
{
    const char *frames[3];
    if (lockprof_stack_frames(stack, frames, 3) != 3 || strcmp(frames[0], "main") != 0)
        return -1;
    int n = (int)strtol(frames[2], NULL, 10);
    return strtol(frames[1], NULL, 10) == n / 100 ? n : -1;
}

/* Threads return what went wrong, since cmocka's assertions belong to the main thread. */
static void *write_all(void *argument)
{
    struct race *race = argument;
    int writer = race->writers_started++;
    char thread[] = {'0' + writer, 0};
    bool recorded = true;
    pthread_barrier_wait(&race->start);
    for (int n = 1; n <= STACKS; n++) {
        recorded &= record_stack(race->aggregator, thread, n);
        if (writer == 0)
            race->finished_stacks = n;
    }
    race->writers_done++;
    return recorded ? NULL : "a record failed";
}

static char *check_answers(const struct lockprof_aggregator *aggregator, int finished)
{
    struct lockprof_weighted_stack top[TOP], own;
    int count = lockprof_aggregator_top_k(aggregator, top, TOP);
    if (count < MIN(finished, TOP))
        return "too few stacks";
    for (int i = 0; i < count; i++) {
        int n = stack_number(top[i].stack), weight = (int)top[i].weight;
        if (n <= 0 || weight % n != 0 || weight / n > WRITERS)
            return "a stack or weight that nobody recorded";
        if (weight < finished - i)
            return "a finished record was missed";
        for (int j = 0; j < i; j++)
            if (top[j].stack == top[i].stack || top[j].weight < weight)
                return "a repeated or misplaced stack";
    }
    if (finished && (lockprof_aggregator_thread_top(aggregator, "0", &own) < 0 ||
                     own.weight < finished || own.weight != stack_number(own.stack)))
        return "a wrong top stack for a thread";
    return NULL;
}

static void *read_until_done(void *argument)
{
    struct race *race = argument;
    char *problem;
    pthread_barrier_wait(&race->start);
    do
        problem = check_answers(race->aggregator, race->finished_stacks);
    while (!problem && race->writers_done < WRITERS);
    return problem;
}

static void answers_are_sound_during_a_race_and_exact_after_it(void **state G_GNUC_UNUSED)
{
    struct race race = {.aggregator = lockprof_aggregator_new()};
    pthread_t threads[WRITERS + READERS];
    pthread_barrier_init(&race.start, NULL, WRITERS + READERS);
    for (int i = 0; i < WRITERS + READERS; i++)
        assert_int_equal(
            pthread_create(&threads[i], NULL, i < WRITERS ? write_all : read_until_done, &race), 0);
    void *problems[WRITERS + READERS];
    for (int i = 0; i < WRITERS + READERS; i++)
        pthread_join(threads[i], &problems[i]);
    for (int i = 0; i < WRITERS + READERS; i++)
        assert_string_equal(problems[i] ? problems[i] : "", "");

    static struct lockprof_weighted_stack all[STACKS + 1];
    assert_int_equal(lockprof_aggregator_top_k(race.aggregator, all, STACKS + 1), STACKS);
    for (int i = 0; i < STACKS; i++) {
        assert_int_equal(stack_number(all[i].stack), STACKS - i);
        assert_int_equal(all[i].weight, (STACKS - i) * WRITERS);
    }
    lockprof_aggregator_free(race.aggregator);
}

/* A writer that waited for readers would hang here as soon as a table grew. */
static void a_stalled_reader_does_not_block_a_writer(void **state G_GNUC_UNUSED)
{
    struct race race = {.aggregator = lockprof_aggregator_new()};
    pthread_barrier_init(&race.start, NULL, 1);
    struct timespec deadline = {.tv_sec = time(NULL) + 120};
    pthread_t writer;
    void *problem = NULL;

    reclaim_read_begin();
    assert_int_equal(pthread_create(&writer, NULL, write_all, &race), 0);
    int status = pthread_timedjoin_np(writer, &problem, &deadline);
    reclaim_read_end();

    assert_int_equal(status, 0);
    assert_null(problem);
    assert_null(check_answers(race.aggregator, STACKS));
    lockprof_aggregator_free(race.aggregator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_sound_during_a_race_and_exact_after_it),
        cmocka_unit_test(a_stalled_reader_does_not_block_a_writer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
