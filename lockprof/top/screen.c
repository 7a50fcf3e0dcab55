/* Draws the browser's views with curses, and feeds it keys. */
#include "lockprof/base/terminal.h"
#include "lockprof/top/browser.h"
#include "lockprof/top/top.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    ESCAPE = 27,
    ESCAPE_DELAY_MS = 50,
    FAR_LINES = 1 << 24,
    FIRST_POLL_US = 250000,
    PAIR_HEADING = 1,
    PAIR_ALARM = 2,
};

struct screen {
    struct browser browser;
    bool coloured;
    bool paused;
    bool quit;
};

static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
    ending_signal = number;
}

static attr_t attributes_of(const struct screen *screen, enum style style)
{
    switch (style) {
    case STYLE_STRONG:
        return A_BOLD;
    case STYLE_HEADING:
        return A_BOLD | (screen->coloured ? COLOR_PAIR(PAIR_HEADING) : A_UNDERLINE);
    case STYLE_SELECTED:
        return A_REVERSE;
    case STYLE_ALARM:
        return A_BOLD | (screen->coloured ? COLOR_PAIR(PAIR_ALARM) : 0);
    default:
        return A_NORMAL;
    }
}

static void draw_line(const struct screen *screen, int row, const struct line *line)
{
    attrset(attributes_of(screen, line->style));
    if (line->style == STYLE_SELECTED)
        mvhline(row, 0, ' ' | A_REVERSE, COLS);
    mvaddstr(row, 0, line->text);
}

/* Curses misses a resize that comes while it starts. */
static void follow_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col))
        resizeterm(size.ws_row, size.ws_col);
}

static void draw(struct screen *screen)
{
    follow_size();
    erase();
    struct view view = browser_view(&screen->browser, COLS, LINES - 1);
    view_add(&view, STYLE_SELECTED, " q quit   %s   p %s",
             screen->browser.opened ? "up/down scroll   esc back" : "up/down select   enter stacks",
             screen->paused ? "resume (paused)" : "pause");
    for (unsigned i = 0; i < view.lines->len; i++)
        draw_line(screen, i + 1 == view.lines->len ? LINES - 1 : (int)i, line_at(&view, i));
    view_clear(&view);
    refresh();
}

static int lines_moved_by(int key)
{
    switch (key) {
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_NPAGE:
        return LINES / 2;
    case KEY_PPAGE:
        return -LINES / 2;
    case KEY_END:
        return FAR_LINES;
    case KEY_HOME:
        return -FAR_LINES;
    default:
        return 0;
    }
}

static void press(struct screen *screen, int key)
{
    if (key == 'q' || key == 'Q')
        screen->quit = true;
    else if (key == 'p' || key == ' ')
        screen->paused = !screen->paused;
    else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT)
        browser_open(&screen->browser);
    else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE)
        browser_close(&screen->browser);
    else if (key == '\f')
        clearok(curscr, TRUE);
    else if (lines_moved_by(key))
        browser_move(&screen->browser, lines_moved_by(key));
}

/* Any signal cuts the sleep short; curses then reports a resize as a key. */
static void take_keys(struct screen *screen, int64_t timeout_us)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    poll(&input, 1, (int)CLAMP((timeout_us + 999) / 1000, 0, 1000));
    if (input.revents & (POLLHUP | POLLERR | POLLNVAL))
        screen->quit = true;
    for (int key; !screen->quit && (key = getch()) != ERR;)
        press(screen, key);
}

static bool browse(struct screen *screen, struct monitor *monitor,
                   const struct top_options *options, GError **error)
{
    int64_t due_us = g_get_monotonic_time() + MIN(options->interval_us, FIRST_POLL_US);
    for (unsigned polls = 0; !screen->quit && !ending_signal;) {
        draw(screen);
        take_keys(screen, due_us - g_get_monotonic_time());
        if (g_get_monotonic_time() < due_us)
            continue;
        due_us = g_get_monotonic_time() + options->interval_us;
        if (screen->paused)
            continue;
        if (options->iterations && polls++ == options->iterations)
            break;
        if (!monitor_poll(monitor, error))
            return false;
    }
    return true;
}

static SCREEN *open_terminal(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return NULL;
    /* Names are UTF-8, which curses would spell out byte by byte in the C locale. */
    if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    use_tioctl(TRUE);
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (terminal && !tigetstr("cup")) {
        endwin();
        delscreen(terminal);
        return NULL;
    }
    return terminal;
}

static void handle_ending_signals(void (*handler)(int))
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = handler}, NULL);
}

bool top_show(struct monitor *monitor, const struct top_options *options, GError **error)
{
    SCREEN *terminal = open_terminal();
    if (!terminal)
        return top_print(monitor, options, error);
    handle_ending_signals(note_signal);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    struct screen screen = {.browser.monitor = monitor};
    screen.coloured = *terminal_palette(stdout)->red && has_colors() && start_color() == OK &&
                      use_default_colors() == OK;
    if (screen.coloured) {
        init_pair(PAIR_HEADING, COLOR_CYAN, -1);
        init_pair(PAIR_ALARM, COLOR_RED, -1);
    }

    bool succeeded = browse(&screen, monitor, options, error);
    browser_clear(&screen.browser);
    endwin();
    delscreen(terminal);
    handle_ending_signals(SIG_DFL);
    if (ending_signal)
        raise(ending_signal);
    return succeeded;
}
