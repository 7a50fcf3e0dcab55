/* What a read makes of a segment's numbers. */
#include "tests/unit/support/fake_host.h"

#include <setjmp.h>

#include <cmocka.h>

#define assert_total(profile, metric, lock, leaf, expected) \
    assert_int_equal(total_of(profile, metric, lock, leaf).value, expected)

static void each_role_has_its_metrics(void **state)
{
    struct watched *watched = *state;
    uint16_t mutex = fake_lock(&watched->host, "mutex", LOCK_MUTEX);
    uint16_t condition = fake_lock(&watched->host, "condition", LOCK_CONDITION);
    fake_sample(fake_row(&watched->host, mutex, ROLE_WAIT), 2, 100);
    fake_sample(fake_row(&watched->host, mutex, ROLE_TIMEOUT), 3, 1000);
    fake_sample(fake_row(&watched->host, mutex, ROLE_FAILED_TRY), 7, 0);
    fake_sample(fake_row(&watched->host, mutex, ROLE_HOLD), 11, 10);
    fake_sample(fake_row(&watched->host, mutex, ROLE_CALL), 13, 4);
    fake_sample(fake_row(&watched->host, condition, ROLE_WAIT), 1, 50000);
    fake_sample(fake_row(&watched->host, condition, ROLE_TIMEOUT), 1, 20000);

    const struct profile *profile = watched_read(watched);
    static const int64_t expected[METRIC_COUNT] = {
        [METRIC_CONTENTIONS] = 5,       [METRIC_WAIT_NS] = 3200,    [METRIC_BLAME_NS] = 3200,
        [METRIC_HOLD_NS] = 110,         [METRIC_ACQUISITIONS] = 11, [METRIC_TIMEOUTS] = 3,
        [METRIC_FAILED_TRIES] = 7,      [METRIC_IDLE_WAITS] = 2,    [METRIC_IDLE_NS] = 70000,
        [METRIC_IDLE_BLAME_NS] = 70000, [METRIC_IDLE_TIMEOUTS] = 1, [METRIC_CALL_NS] = 52};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        assert_total(profile, metric, NULL, NULL, expected[metric]);
    assert_total(profile, METRIC_BLAME_NS, "mutex", NAME_UNKNOWN_HOLDER, 3200);
    assert_true(total_of(profile, METRIC_WAIT_NS, NULL, NULL).variance == 2e4 + 6e6);
    assert_int_equal(profile->cost.samples, 7);
    assert_string_equal(profile->sampler, "hybrid");
    assert_int_equal(profile->notes->len, 0);
}

static void blame_is_scaled_to_the_wait(void **state)
{
    struct watched *watched = *state;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    fake_sample(fake_row(&watched->host, lock, ROLE_WAIT), 1, 8000);
    fake_sample(fake_row(&watched->host, lock, ROLE_BLAME), 2, 300);
    fake_sample(fake_row(&watched->host, lock, ROLE_WAKE_UP), 1, 200);

    const struct profile *profile = watched_read(watched);
    assert_total(profile, METRIC_BLAME_NS, "lock", NAME_OTHER, 6000);
    assert_total(profile, METRIC_BLAME_NS, "lock", NAME_WAKE_UP, 2000);
    assert_true(total_of(profile, METRIC_BLAME_NS, "lock", NULL).variance == 2 * 3000.0 * 3000);
    assert_int_equal(profile_lock_at(profile, 0)->measured_blame_ns, 800);
}

static void a_charge_waits_for_the_read_in_which_its_wait_ends(void **state)
{
    struct watched *watched = *state;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    fake_sample(fake_row(&watched->host, lock, ROLE_BLAME), 1, 500);
    assert_int_equal(watched_read(watched)->rows->len, 0);
    fake_sample(fake_row(&watched->host, lock, ROLE_WAIT), 1, 510);
    assert_total(watched_read(watched), METRIC_BLAME_NS, "lock", NAME_OTHER, 510);
}

static void counted_totals_win_and_count_once(void **state)
{
    struct watched *watched = *state;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    struct segment_lock *record = &watched->host.segment->locks[lock];
    struct segment_row *row = fake_row(&watched->host, lock, ROLE_WAIT);
    fake_sample(row, 100, 50);
    record->counted_waits = 120, record->counted_wait_ns = 4000;
    assert_total(watched_read(watched), METRIC_WAIT_NS, "lock", NAME_OTHER, 4000);

    record->counted_waits += 7, record->counted_wait_ns += 300, record->counted_timeouts += 2;
    const struct profile *unsampled = watched_read(watched);
    assert_total(unsampled, METRIC_WAIT_NS, "lock", NAME_NOT_SAMPLED, 300);
    assert_total(unsampled, METRIC_CONTENTIONS, "lock", NULL, 7);
    assert_total(unsampled, METRIC_TIMEOUTS, "lock", NAME_NOT_SAMPLED, 2);

    fake_sample(row, 100, 90);
    record->uncounted_samples++;
    assert_total(watched_read(watched), METRIC_WAIT_NS, "lock", NULL, 9000);
}

static void no_lock_is_held_for_longer_than_the_time_profiled(void **state)
{
    struct watched *watched = *state;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    watched_read(watched);
    fake_sample(fake_row(&watched->host, lock, ROLE_HOLD), 1e6, 1e9);
    const struct profile *profile = watched_read(watched);
    struct estimate hold_ns = total_of(profile, METRIC_HOLD_NS, "lock", NULL);
    assert_int_equal(hold_ns.value, profile_duration_ns(profile));
    assert_true(estimate_error(hold_ns) > 0.5 * (double)hold_ns.value);
}

static void restart_reader(struct watched *watched)
{
    g_autoptr(GBytes) bookmark = watch_save_bookmark(watched->watch);
    watch_close(watched->watch);
    watched->watch = watched_open(watched);
    assert_true(watch_restore_bookmark(watched->watch, bookmark, NULL));
}

static void sample_at_random(struct watched *watched, GRand *random)
{
    struct segment *segment = watched->host.segment;
    if (segment->header.counts[TABLE_ROWS] == 1 || g_rand_int_range(random, 0, 20) == 0) {
        char name[] = {(char)g_rand_int_range(random, 'a', 'e'), '\0'};
        uint16_t lock = fake_lock(&watched->host, name, LOCK_MUTEX);
        segment->locks[lock].instances = 1 << 20; /* so that all these holds are possible */
        for (int role = 0; role < ROW_ROLE_COUNT; role++)
            fake_row(&watched->host, lock, role);
    }
    struct segment_row *row =
        &segment->rows[g_rand_int_range(random, 1, (gint32)segment->header.counts[TABLE_ROWS])];
    double weight = g_rand_double_range(random, 1, 9), ns = g_rand_double_range(random, 1, 1e6);
    fake_sample(row, weight, ns);
    struct segment_lock *lock = &segment->locks[row->lock];
    segment->histograms[lock->wait_histogram].weights[histogram_bucket((uint64_t)ns)] += weight;
    lock->longest_wait_ns = MAX(lock->longest_wait_ns, (uint64_t)ns);
    segment->header.cost.overhead_ns += weight;
    segment->header.last_active_ns += 1000;
}

static void the_reads_add_up_to_the_whole_exactly(void **state)
{
    struct watched *watched = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct profile *parts = profile_new();
    for (int step = 0; step < 2000; step++) {
        sample_at_random(watched, random);
        if (step % 3 == 0)
            assert_true(watch_read(watched->watch, parts, NULL));
        if (step % 500 == 0)
            restart_reader(watched);
    }
    fake_host_end(&watched->host);
    assert_true(watch_read(watched->watch, parts, NULL));
    assert_int_equal(watched_read(watched)->locks->len, 0);

    watch_close(watched->watch);
    watched->watch = watched_open(watched);
    const struct profile *whole = watched_read(watched);
    assert_int_equal(whole->locks->len, 4);
    assert_memory_equal(&parts->cost, &whole->cost, sizeof whole->cost);
    for (guint i = 0; i < whole->locks->len; i++) {
        const struct profile_lock *lock = profile_lock_at(whole, i);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            assert_total(parts, metric, lock->name, NULL,
                         total_of(whole, metric, lock->name, NULL).value);
        assert_total(parts, METRIC_BLAME_NS, lock->name, NULL,
                     total_of(whole, METRIC_WAIT_NS, lock->name, NULL).value);
        uint32_t id = profile_intern_lock(parts, lock->name, LOCK_MUTEX);
        const struct profile_lock *sum = profile_lock_at(parts, id);
        assert_memory_equal(sum->wait.weights, lock->wait.weights, HISTOGRAM_BUCKETS * 8);
        assert_int_equal(sum->wait.longest_ns, lock->wait.longest_ns);
        assert_int_equal(sum->instances, lock->instances);
        assert_int_equal(sum->measured_blame_ns, lock->measured_blame_ns);
    }
    profile_free(parts);
}

static void a_window_has_only_what_happened_in_it(void **state)
{
    struct watched *watched = *state;
    struct segment *segment = watched->host.segment;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    struct segment_row *row = fake_row(&watched->host, lock, ROLE_WAIT);
    fake_sample(row, 1, 1e9);
    segment->locks[lock].longest_wait_ns = 1000000000;
    segment->locks[lock].instances = 12;
    segment->exemplars[0] = (struct segment_exemplar){2, lock, .wait_ns = 1000000000};
    assert_true(watch_read(watched->watch, NULL, NULL));

    fake_sample(row, 1, 1024);
    segment->histograms[segment->locks[lock].wait_histogram].weights[histogram_bucket(1024)]++;
    segment->exemplars[1] = (struct segment_exemplar){2, lock, .wait_ns = 1024, .trace_id = "t1"};
    segment->exemplars[2] = (struct segment_exemplar){3, lock, .wait_ns = 5}; /* half written */
    const struct profile *profile = watched_read(watched);
    assert_total(profile, METRIC_WAIT_NS, "lock", NULL, 1024);
    assert_int_equal(profile_lock_at(profile, 0)->wait.longest_ns, 1024);
    assert_int_equal(profile_lock_at(profile, 0)->instances, 12);
    assert_int_equal(profile->exemplars->len, 1);
    assert_string_equal(g_array_index(profile->exemplars, struct profile_wait, 0).trace_id, "t1");
    assert_int_equal(profile->ticks->len, 1);
}

static void exact_counters_count_only_for_reads_that_they_cover(void **state)
{
    struct watched *watched = *state;
    struct segment *segment = watched->host.segment;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    segment->header.control.tunables.exact_counters = 1;
    segment->locks[lock].exact_contentions = 5;
    assert_false(profile_lock_at(watched_read(watched), 0)->has_exact);
    segment->locks[lock].exact_contentions = 8;
    assert_true(profile_lock_at(watched_read(watched), 0)->has_exact);
    assert_int_equal(profile_lock_at(watched->profile, 0)->exact_contentions, 3);
}

static void the_timeline_adds_up_to_the_totals(void **state)
{
    struct watched *watched = *state;
    struct segment *segment = watched->host.segment;
    uint16_t lock = fake_lock(&watched->host, "lock", LOCK_MUTEX);
    fake_sample(fake_row(&watched->host, lock, ROLE_WAIT), 1, 100);
    segment->locks[lock].series = segment->header.counts[TABLE_SERIES]++;
    segment->series[1] = (struct segment_series){{0, 60}, {0, 0.5F}};
    segment->ticks[0] = (struct segment_tick){1000, {.overhead_ns = 1}, 200};
    segment->ticks[1] = (struct segment_tick){3000, {.overhead_ns = 5}, 20};
    segment->header.tick_count = 2;
    segment->header.cost.overhead_ns = 12;
    segment->header.last_active_ns = 7000;
    fake_host_end(&watched->host);
    watch_close(watched->watch); /* It saw the host live until now. */
    watched->watch = watched_open(watched);

    const struct profile *profile = watched_read(watched);
    assert_int_equal(profile_duration_ns(profile), 7000);
    const struct profile_tick ticks[] = {{{FAKE_START_UNIX_NS, 1000}, 0, 1, 200},
                                         {{FAKE_START_UNIX_NS + 1000, 2000}, 0, 4, 20},
                                         {{FAKE_START_UNIX_NS + 3000, 4000}, 0, 7, 0}};
    assert_int_equal(profile->ticks->len, 3);
    assert_memory_equal(profile->ticks->data, ticks, sizeof ticks);
    const struct profile_lock_tick *of_lock = (void *)profile->lock_ticks->data;
    assert_int_equal(profile->lock_ticks->len, 2);
    assert_int_equal(of_lock[0].span.start_ns, FAKE_START_UNIX_NS + 1000);
    assert_true(of_lock[0].wait_ns == 60 && of_lock[0].rate_pct == 50 && of_lock[1].wait_ns == 40);
}

static void a_wait_in_progress_is_timed_by_the_clock_of_its_host(void **state)
{
    struct watched *watched = *state;
    struct segment *segment = watched->host.segment;
    const int64_t second_ns = 1000000000, far_off_ns = 1000000000 * second_ns;
    segment->header.start_unix_ns = (uint64_t)(g_get_real_time() * 1000 - 1000 * second_ns);
    segment->header.start_monotonic_ns = far_off_ns;
    segment->threads[segment->header.counts[TABLE_THREADS]++] =
        (struct segment_thread){1, 9, "owner"};
    segment->waiters[segment->header.counts[TABLE_WAITERS]++] =
        (struct segment_waiter){.since_ns = far_off_ns + 400 * second_ns,
                                .lock = fake_lock(&watched->host, "lock", LOCK_MUTEX),
                                .tid = 8,
                                .owner_tid = 9};

    const struct profile *profile = watched_read(watched);
    assert_int_equal(profile->live_waits->len, 1);
    const struct profile_wait *wait = (void *)profile->live_waits->data;
    assert_in_range(wait->span.duration_ns, 600 * second_ns, 700 * second_ns);
    assert_string_equal(profile_thread_at(profile, wait->owner)->name, "owner");
    assert_int_equal(profile_thread_at(profile, wait->key.thread)->tid, 8);
    fake_host_end(&watched->host);
    assert_true(has_note(watched_read(watched), "ended with threads waiting"));
}

static void each_flag_of_trouble_is_a_note_and_so_is_overflow(void **state)
{
    struct watched *watched = *state;
    for (uint32_t flag = SEGMENT_TRYLOCK_FIRST; flag <= SEGMENT_CHANGED_ROOT; flag <<= 1) {
        watched->host.segment->header.flags = flag;
        assert_int_equal(watched_read(watched)->notes->len, flag != SEGMENT_EXACT_THROUGHOUT);
    }
    watched->host.segment->header.overflowed_samples = 3;
    assert_true(has_note(watched_read(watched), "table was full"));
    assert_int_equal(watched->profile->cost.overflowed_samples, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        watched_test(each_role_has_its_metrics),
        watched_test(blame_is_scaled_to_the_wait),
        watched_test(a_charge_waits_for_the_read_in_which_its_wait_ends),
        watched_test(counted_totals_win_and_count_once),
        watched_test(no_lock_is_held_for_longer_than_the_time_profiled),
        watched_test(the_reads_add_up_to_the_whole_exactly),
        watched_test(a_window_has_only_what_happened_in_it),
        watched_test(exact_counters_count_only_for_reads_that_they_cover),
        watched_test(the_timeline_adds_up_to_the_totals),
        watched_test(a_wait_in_progress_is_timed_by_the_clock_of_its_host),
        watched_test(each_flag_of_trouble_is_a_note_and_so_is_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
