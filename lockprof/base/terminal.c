#include "lockprof/base/terminal.h"

#include <glib.h>
#include <unistd.h>

enum {
    PROGRESS_DELAY_US = 500000,
    PROGRESS_PERIOD_US = 100000
};

static bool takes_escapes(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

const struct palette *terminal_palette(FILE *stream)
{
    static const struct palette plain = {"", "", "", "", "", "", ""};
    static const struct palette colours = {"\033[1m",  "\033[2m",  "\033[31m", "\033[32m",
                                           "\033[33m", "\033[36m", "\033[0m"};
    const char *no_colour = g_getenv("NO_COLOR");
    return takes_escapes(stream) && !(no_colour && *no_colour) ? &colours : &plain;
}

static _Thread_local struct {
    int64_t due_us; /* 0 while no work is in hand */
    bool visible;
} progress;

void progress_show(const char *what, size_t done, size_t total)
{
    int64_t now_us = g_get_monotonic_time();
    if (!progress.due_us)
        progress.due_us = now_us + PROGRESS_DELAY_US;
    if (now_us < progress.due_us)
        return;
    progress.due_us = now_us + PROGRESS_PERIOD_US;
    if (!takes_escapes(stderr))
        return;
    if (total)
        fprintf(stderr, "\r\033[K%s %.0f%%", what, 100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\r\033[K%s", what);
    progress.visible = true;
}

void progress_end(void)
{
    if (progress.visible)
        fputs("\r\033[K", stderr);
    progress.visible = false;
    progress.due_us = 0;
}
