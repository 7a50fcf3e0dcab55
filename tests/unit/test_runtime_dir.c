#include "tests/unit/support/fake_host.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define DAY_S 86400

static char *directory;
static struct settings settings;

static int setup(void **state)
{
    (void)state;
    directory = scratch_directory();
    settings_defaults(&settings);
    g_strlcpy(settings.runtime_dir, directory, sizeof settings.runtime_dir);
    return 0;
}

static int teardown(void **state)
{
    (void)state;
    scratch_remove(directory);
    return 0;
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static struct fake_host ended_host(int32_t pid, uint64_t run_token, bool contended)
{
    struct fake_host host;
    fake_host_start(&host, directory, (struct segment_name){pid, 1, run_token});
    host.segment->header.last_active_ns = (uint64_t)pid * 1000;
    host.segment->header.counts[TABLE_SERIES] += contended;
    fake_host_close(&host);
    return host;
}

static void age(const char *path, time_t by_s)
{
    struct timespec then[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - by_s}};
    assert_int_equal(utimensat(AT_FDCWD, path, then, 0), 0);
}

static void a_segment_is_private_and_sparse_whatever_the_umask(void **state)
{
    (void)state;
    for (mode_t mask = 0; mask <= 0777; mask += 0777) {
        mode_t own = umask(mask);
        int fd = runtime_dir_create_segment(directory, &(struct segment_name){1, mask, 0});
        umask(own);
        struct stat status;
        assert_int_equal(fstat(fd, &status), 0);
        assert_int_equal(status.st_mode & 07777, 0600);
        assert_int_equal(status.st_size, sizeof(struct segment));
        assert_true(status.st_blocks * 512 < status.st_size / 10);
        assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
        close(fd);
    }
}

static void a_link_at_its_name_is_not_followed(void **state)
{
    (void)state;
    struct segment_name name = {1, 2, 3};
    char path[SEGMENT_PATH_MAX];
    runtime_dir_segment_path(path, directory, &name);
    g_autofree char *target = g_build_filename(directory, "target", NULL);
    assert_int_equal(symlink(target, path), 0);
    assert_int_equal(runtime_dir_create_segment(directory, &name), -EEXIST);
    assert_false(exists(target));
}

static void a_limit_on_file_size_is_an_error_and_no_signal(void **state)
{
    (void)state;
    struct rlimit own;
    getrlimit(RLIMIT_FSIZE, &own);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, own.rlim_max});
    int result = runtime_dir_create_segment(directory, &(struct segment_name){1, 1, 0});
    setrlimit(RLIMIT_FSIZE, &own);
    assert_int_equal(result, -EFBIG);
}

static void the_uncontended_and_then_the_oldest_go_first(void **state)
{
    (void)state;
    struct fake_host hosts[10];
    for (int i = 0; i < 10; i++)
        hosts[i] = ended_host(i + 1, 0, i < 3);
    settings.keep_ended = 5;
    runtime_dir_sweep(&settings);
    for (int i = 0; i < 10; i++)
        assert_int_equal(exists(hosts[i].path), i < 3 || i >= 8);
    settings.keep_ended = 2;
    runtime_dir_sweep(&settings);
    for (int i = 0; i < 10; i++)
        assert_int_equal(exists(hosts[i].path), i == 1 || i == 2);
}

static void age_counts_from_when_the_end_was_noticed(void **state)
{
    (void)state;
    struct fake_host host = ended_host(1, 0, true);
    struct timespec stuck_since[2] = {{.tv_nsec = UTIME_OMIT}, {time(NULL) - 9 * DAY_S, 1}};
    assert_int_equal(utimensat(AT_FDCWD, host.path, stuck_since, 0), 0);
    runtime_dir_sweep(&settings);
    runtime_dir_sweep(&settings);
    age(host.path, DAY_S - 600);
    runtime_dir_sweep(&settings);
    assert_true(exists(host.path));
    age(host.path, DAY_S + 600);
    runtime_dir_sweep(&settings);
    assert_false(exists(host.path));
}

static void a_live_host_stays_until_it_ends_and_then_goes_if_it_used_no_lock(void **state)
{
    (void)state;
    struct fake_host host;
    fake_host_start(&host, directory, (struct segment_name){1, 1, 0});
    host.segment->header.flags = 0;
    runtime_dir_sweep(&settings);
    assert_true(exists(host.path));
    fake_host_close(&host);
    runtime_dir_sweep(&settings);
    assert_false(exists(host.path));
}

static void a_run_keeps_its_segments_until_its_claim_is_closed(void **state)
{
    (void)state;
    settings.keep_ended = 0;
    int claim = runtime_dir_claim_run(directory, 0xabc);
    struct fake_host claimed = ended_host(1, 0xabc, true), unclaimed = ended_host(2, 0xdef, true);
    runtime_dir_sweep(&settings);
    assert_true(exists(claimed.path));
    assert_false(exists(unclaimed.path));
    close(claim);
    runtime_dir_sweep(&settings);
    g_autoptr(GDir) left = g_dir_open(directory, 0, NULL);
    assert_null(g_dir_read_name(left));
}

static void a_file_that_is_being_made_stays_unless_it_was_abandoned(void **state)
{
    (void)state;
    struct fake_host host = ended_host(1, 0, false);
    assert_int_equal(truncate(host.path, 0), 0);
    runtime_dir_sweep(&settings);
    assert_true(exists(host.path));
    age(host.path, DAY_S);
    runtime_dir_sweep(&settings);
    assert_false(exists(host.path));
}

static void nothing_else_is_swept_or_listed(void **state)
{
    (void)state;
    static const char *const names[] = {"notes",
                                        "lockprof-1-1.seg",
                                        "lockprof-1-0000000000000001.seg.bak",
                                        "lockprof-.run",
                                        "lockprof-2-0000000000000001.seg",
                                        "lockprof-3-0000000000000001.seg",
                                        "lockprof-4-0000000000000001.seg"};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_ptr_array_add(paths, g_build_filename(directory, names[i], NULL));
    for (size_t i = 0; i < 4; i++)
        assert_true(g_file_set_contents(paths->pdata[i], "text", -1, NULL));
    assert_int_equal(mkfifo(paths->pdata[4], 0600), 0);
    assert_int_equal(mkdir(paths->pdata[5], 0700), 0);
    assert_int_equal(symlink(paths->pdata[0], paths->pdata[6]), 0);

    settings.keep_ended = 0;
    runtime_dir_sweep(&settings);
    for (guint i = 0; i < paths->len; i++)
        assert_true(exists(paths->pdata[i]));
    g_autoptr(GPtrArray) found = segments_find_all(directory, NULL);
    assert_int_equal(found->len, 0);
}

#define test(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        test(a_segment_is_private_and_sparse_whatever_the_umask),
        test(a_link_at_its_name_is_not_followed),
        test(a_limit_on_file_size_is_an_error_and_no_signal),
        test(the_uncontended_and_then_the_oldest_go_first),
        test(age_counts_from_when_the_end_was_noticed),
        test(a_live_host_stays_until_it_ends_and_then_goes_if_it_used_no_lock),
        test(a_run_keeps_its_segments_until_its_claim_is_closed),
        test(a_file_that_is_being_made_stays_unless_it_was_abandoned),
        test(nothing_else_is_swept_or_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
