#include "lockprof/base/terminal.h"

#include <glib.h>
#include <sys/stat.h>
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
    int64_t ended_us; /* 0 while work is in hand */
    int64_t due_us;
    const char *shown; /* NULL while the line is empty */
} progress = {.ended_us = G_MININT64};

static bool is_due(const char *what)
{
    int64_t now_us = g_get_monotonic_time();
    /* A step that closely follows another is the same work to whoever waits for it. */
    if (progress.ended_us && progress.ended_us + PROGRESS_DELAY_US < now_us)
        progress.due_us = now_us + PROGRESS_DELAY_US;
    progress.ended_us = 0;
    bool is_news = progress.shown && progress.shown != what;
    if (now_us < progress.due_us && !is_news)
        return false;
    progress.due_us = now_us + PROGRESS_PERIOD_US;
    return takes_escapes(stderr);
}

static void draw(const char *what, size_t done, size_t total)
{
    if (total)
        fprintf(stderr, "\r\033[K%s %.0f%%", what, 100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\r\033[K%s", what);
    progress.shown = what;
}

void progress_show(const char *what, size_t done, size_t total)
{
    if (is_due(what))
        draw(what, done, total);
}

static bool may_reach_terminal(FILE *out)
{
    struct stat status;
    return fstat(fileno(out), &status) != 0 || S_ISFIFO(status.st_mode) || isatty(fileno(out));
}

void progress_show_writing(FILE *out, const char *what, size_t done, size_t total)
{
    if (is_due(what) && !may_reach_terminal(out))
        draw(what, done, total);
}

void progress_end(void)
{
    if (progress.shown) {
        fputs("\r\033[K", stderr);
        progress.due_us = 0;
    }
    progress.shown = NULL;
    progress.ended_us = progress.ended_us ?: g_get_monotonic_time();
}
