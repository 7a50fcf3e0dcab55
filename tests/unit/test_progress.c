#include "lockprof/base/terminal.h"

#include <glib.h>
#include <poll.h>
#include <pty.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    STEP_MS = 10,
    MOST_STEPS = 3000
};

static bool has_output(int screen)
{
    return poll(&(struct pollfd){.fd = screen, .events = POLLIN}, 1, STEP_MS) > 0;
}

static void short_steps_add_up_to_progress_that_stays_out_of_output(void **state G_GNUC_UNUSED)
{
    int screen, terminal, pipe_ends[2];
    assert_int_equal(openpty(&screen, &terminal, NULL, NULL, NULL), 0);
    assert_int_equal(pipe(pipe_ends), 0);
    FILE *to_pipe = fdopen(pipe_ends[1], "w"), *to_file = tmpfile();
    g_setenv("TERM", "xterm", TRUE);
    int own_stderr = dup(STDERR_FILENO);
    dup2(terminal, STDERR_FILENO);

    progress_show("too early", 0, 0);
    for (int step = 0; step < MOST_STEPS && !has_output(screen); step++) {
        progress_end();
        progress_show("step", 1, 2);
    }
    progress_show_writing(stderr, "to a terminal", 0, 0);
    progress_show_writing(to_pipe, "to a pipe", 0, 0);
    progress_show_writing(to_file, "to a file", 0, 0);
    progress_end();
    fputc('$', stderr);
    dup2(own_stderr, STDERR_FILENO);

    g_autoptr(GString) shown = g_string_new(NULL);
    for (char byte; read(screen, &byte, 1) == 1 && byte != '$';)
        g_string_append_c(shown, byte);
    assert_true(g_str_has_prefix(shown->str, "\r\033[Kstep 50%"));
    assert_true(g_str_has_suffix(shown->str, "step 50%\r\033[Kto a file\r\033[K"));
    fclose(to_pipe);
    fclose(to_file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_steps_add_up_to_progress_that_stays_out_of_output)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
