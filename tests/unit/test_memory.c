/* A library that reports a lack of memory ends the command as GLib's allocators do. */
#include "lockprof/report/views.h"

#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

struct lockprof_aggregator *__wrap_lockprof_aggregator_new(void);

struct lockprof_aggregator *__wrap_lockprof_aggregator_new(void)
{
    return NULL;
}

static void an_aggregator_without_memory_gives_status_2(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        top_stacks_new(summary_new(profile_new()));
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_aggregator_without_memory_gives_status_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
