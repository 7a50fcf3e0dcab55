/* What the observer reads from the system, and what follows from an observation. */
#include "lockprof/analysis/findings.h"
#include "lockprof/analysis/gain.h"
#include "lockprof/analysis/roots.h"
#include "lockprof/observe/cpus.h"
#include "lockprof/observe/kernel_fault.h"
#include "lockprof/observe/refusal.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/filter.h"
#include "tests/unit/support/made_rows.h"

#include <ftw.h>
#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

static void put_file(const char *root, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *directory = g_path_get_dirname(path);
    g_mkdir_with_parents(directory, 0700);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void the_least_quota_above_a_group_counts(void **state)
{
    (void)state;
    g_autofree char *root = g_dir_make_tmp("lockprof-cgroup-XXXXXX", NULL);
    put_file(root, "pod/cpu.max", "150000 100000\n");
    put_file(root, "pod/app/cpu.max", "max 100000\n");
    put_file(root, "pod/small/cpu.max", "25000 50000\n");
    put_file(root, "cpu,cpuacct/old/cpu.cfs_quota_us", "300000\n");
    put_file(root, "cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
    put_file(root, "cpu,cpuacct/free/cpu.cfs_quota_us", "-1\n");
    put_file(root, "cpu,cpuacct/free/cpu.cfs_period_us", "100000\n");
    assert_true(cgroup_quota("0::/pod/app\n", root).cpus == 1.5);
    assert_true(cgroup_quota("0::/pod/small\n", root).cpus == 0.5);
    assert_true(cgroup_quota("5:cpuset:/pod\n4:cpu,cpuacct:/old\n0::/\n", root).cpus == 3);
    assert_true(isinf(cgroup_quota("4:cpu,cpuacct:/free\n", root).cpus));
    assert_true(isinf(cgroup_quota("nonsense\n0::/absent\n", root).cpus));
    nftw(root, remove_entry, 8, FTW_DEPTH);
}

static bool is_surely_free(const char *membership, const char *root)
{
    struct quota quota = cgroup_quota(membership, root);
    return quota.is_sure && isinf(quota.cpus);
}

static void a_quota_is_ruled_out_only_if_every_group_can_be_read(void **state)
{
    (void)state;
    g_autofree char *root = g_dir_make_tmp("lockprof-cgroup-XXXXXX", NULL);
    put_file(root, "cgroup.procs", "");
    put_file(root, "cgroup.controllers", "cpu\n");
    put_file(root, "free/cpu.max", "max 100000\n");
    put_file(root, "free/without_controller/cgroup.procs", "");
    put_file(root, "unreadable/cpu.max/entry", "");
    put_file(root, "unreadable/free/cpu.max", "max 100000\n");
    put_file(root, "cpu/cpu.cfs_quota_us", "-1\n");
    put_file(root, "cpu/free/cpu.cfs_quota_us", "-1\n");
    assert_true(is_surely_free("0::/\n", root));
    assert_true(is_surely_free("0::/free/without_controller\n", root));
    const char *doubtful[] = {"",
                              "0::/free",
                              "0::/free/absent\n",
                              "0::/unreadable/free\n",
                              "0::/free (deleted)\n",
                              "2:cpu,cpuacct:/\n0::/\n",
                              "1:cpu:/free\n0::/\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(doubtful); i++)
        assert_false(is_surely_free(doubtful[i], root));

    /* Only the top group has the first of these, and only those below it the second. */
    put_file(root, "cpu/release_agent", "");
    put_file(root, "cgroup.type", "domain\n");
    assert_true(is_surely_free("1:cpu:/free\n0::/\n", root));
    assert_false(is_surely_free("0::/free\n", root));
    nftw(root, remove_entry, 8, FTW_DEPTH);
}

static void a_kernel_is_trusted_only_if_its_release_proves_it_sound(void **state)
{
    (void)state;
    const char *suspect[] = {"6.12.43+deb12-cloud-amd64",
                             "6.12.53",
                             "6.12.0-55.el10.x86_64",
                             "6.12-amd64",
                             "6.13.12",
                             "6.14.0-33-generic",
                             "6.15.11",
                             "6.16.12",
                             "6.17.0-14-generic",
                             "6.17.5",
                             "",
                             "custom"};
    const char *sound[] = {"6.12.54", "6.12.100+deb12-amd64", "6.17.6", "6.18.0-rc1", "7.0.1"};
    for (size_t i = 0; i < G_N_ELEMENTS(suspect); i++)
        assert_true(release_may_lose_threads(suspect[i], false));
    for (size_t i = 0; i < G_N_ELEMENTS(sound); i++)
        assert_false(release_may_lose_threads(sound[i], true));
    assert_false(release_may_lose_threads("5.15.0-160-generic", false));
    assert_false(release_may_lose_threads("6.6.104", false));
    assert_true(release_may_lose_threads("6.6.104", true));
}

static void each_refusal_names_its_cause_and_a_way_out(void **state)
{
    (void)state;
    static const struct {
        struct refusal_facts facts;
        const char *cause, *way_out;
    } cases[] = {
        {{.is_other_users = true, .yama_scope = 1}, "another user's", "as that user"},
        {{.yama_scope = 1}, "ptrace_scope is 1", "lockprof run"},
        {{.yama_scope = 2}, "ptrace_scope is 2", "as root"},
        {{.is_root = true, .yama_scope = 3}, "ptrace_scope is 3", "the shim"},
        {{.is_root = true, .is_other_users = true}, "CAP_SYS_PTRACE", "--cap-add"},
        {{.is_protected = true, .yama_scope = 1}, "not dumpable", "as root"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_says(refusal_text(cases[i].facts), cases[i].cause);
        assert_says(refusal_text(cases[i].facts), cases[i].way_out);
    }
}

static void spend(struct profile *profile, int32_t tid, enum thread_state state, int64_t ms)
{
    g_autofree char *name = g_strdup_printf("worker-%d", tid);
    struct state_key key = {profile_intern_thread(profile, name, tid), state,
                            state == STATE_WAITING ? 0 : NO_LOCK, 0};
    profile_add_state_time(profile, key, (struct estimate){ms * MILLISECOND_NS, 1e12});
}

/* In one second, two threads each wait 600 ms for `table`, run as told, and otherwise sleep. */
static struct profile *observed(int64_t running_ms, int64_t idle_ms, double cpus)
{
    struct profile *profile = made_profile();
    profile->coverage = COVERAGE_ALL;
    profile_intern_lock(profile, "table", LOCK_MUTEX);
    uint32_t log = profile_intern_lock(profile, "log", LOCK_MUTEX);
    add_made_row(profile, .stack = "main;get", .waits = 100, .wait_ms = 1200);
    add_made_row(profile, .lock = log, .stack = "main;flush", .blame_ms = 1, .taken_in = "flush");
    for (int32_t tid = 1; tid <= 2; tid++) {
        spend(profile, tid, STATE_WAITING, 600);
        spend(profile, tid, STATE_RUNNING, running_ms);
        spend(profile, tid, STATE_IDLE, idle_ms);
        spend(profile, tid, STATE_SLEEPING, 400 - running_ms - idle_ms);
    }
    struct cause_key chain = {{{0, made_stack(profile, "main;put")},
                               {log, made_stack(profile, "main;flush;save;fdatasync")}},
                              2,
                              STATE_IO,
                              "fdatasync",
                              ""};
    profile_add_cause(profile, &chain, (struct estimate){900 * MILLISECOND_NS, 1e14});
    struct cause_key own = {{{0, made_stack(profile, "main;get")}}, 1, STATE_RUNNING, "", ""};
    profile_add_cause(profile, &own, (struct estimate){100 * MILLISECOND_NS, 1e14});
    profile_add_observer_totals(
        profile,
        (struct observer_totals){1000 * MILLISECOND_NS, (int64_t)(cpus * 1e9), 100, 1, 0, 0});
    return profile;
}

static void expect_gain(struct profile *profile, double factor, const char *words)
{
    struct summary *summary = summary_new(profile);
    g_autofree struct gain *gains = gains_of(summary);
    g_autofree char *text = report_text(profile, (struct report_options){0});
    assert_true(isnan(factor) ? isnan(gains[0].factor) : fabs(gains[0].factor - factor) < 0.01);
    check_text(text, words, !isnan(factor));
    summary_free(summary);
    profile_free(profile);
}

static void gain_is_bounded_by_the_wait_and_by_the_cpus(void **state)
{
    (void)state;
    expect_gain(observed(100, 0, 8), 2.5, "up to 2.5 times as fast.");
    expect_gain(observed(100, 200, 8), 4, "up to 4.0 times");
    expect_gain(observed(250, 0, 1), 2, "that would fill 1 CPU");
    expect_gain(observed(240, 0, 0.5), 1.04, "gain little");
    expect_gain(observed(100, 0, 0), NAN, "Without this wait");
}

static void a_wait_that_is_all_wake_up_takes_its_gain_from_the_shim(void **state)
{
    (void)state;
    for (enum lock_kind kind = LOCK_MUTEX; kind <= LOCK_SPINLOCK; kind += 2) {
        struct profile *profile = made_profile();
        struct row_key key = {profile_intern_lock(profile, "table", kind),
                              made_stack(profile, "main;get"),
                              .thread = profile_intern_thread(profile, "worker-1", 1)};
        profile_row_for(profile, &key)->metrics[METRIC_WAIT_NS].value = 400 * MILLISECOND_NS;
        spend(profile, 1, STATE_RUNNING, 500);
        spend(profile, 1, STATE_RUNNABLE, 500);
        profile_add_observer_totals(
            profile,
            (struct observer_totals){1000 * MILLISECOND_NS, 600 * MILLISECOND_NS, 100, 1, 0, 0});
        expect_gain(profile, kind == LOCK_MUTEX ? 1.2 : NAN, "times as fast");
    }
}

static void an_observation_survives_a_file_and_leads_to_its_root(void **state)
{
    (void)state;
    struct profile *made = observed(100, 0, 8);
    g_autoptr(GBytes) bytes = pprof_encode(made);
    profile_free(made);
    struct profile *profile =
        pprof_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
    g_autofree char *text = report_text(profile, (struct report_options){0});
    assert_says(text, "60% waiting for locks, 30% sleeping, 10% running");
    assert_says(text, "90% of its wait is because flush holds log across fdatasync");
    assert_says(text, "put holds table and waits for log");

    struct findings *findings = findings_new(profile);
    assert_int_equal(findings->time.groups->len, 1);
    assert_string_equal(thread_group_at(&findings->time, 0)->name, "worker-*");
    findings_free(findings);
    profile = filter_apply(&(struct filter){.threads = (char *[]){"worker-2", NULL}}, profile);
    findings = findings_new(profile);
    assert_int_equal(findings->time.whole.total_ns, 1000 * MILLISECOND_NS);
    findings_free(findings);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_quota_above_a_group_counts),
        cmocka_unit_test(a_quota_is_ruled_out_only_if_every_group_can_be_read),
        cmocka_unit_test(a_kernel_is_trusted_only_if_its_release_proves_it_sound),
        cmocka_unit_test(each_refusal_names_its_cause_and_a_way_out),
        cmocka_unit_test(gain_is_bounded_by_the_wait_and_by_the_cpus),
        cmocka_unit_test(a_wait_that_is_all_wake_up_takes_its_gain_from_the_shim),
        cmocka_unit_test(an_observation_survives_a_file_and_leads_to_its_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
