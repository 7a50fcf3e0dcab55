/* What `top` shows, as lines of text that the screen and the plain output both use. */
#ifndef LOCKPROF_TOP_VIEW_H
#define LOCKPROF_TOP_VIEW_H

#include "lockprof/base/units.h"
#include "lockprof/top/monitor.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_ALARM,
};

struct line {
    char *text; /* no wider than the view */
    enum style style;
};

struct view {
    int width;
    GArray *lines; /* struct line */
};

struct view view_new(int width);
void view_clear(struct view *view);
void view_add(struct view *view, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Who is watched, over how long and at what cost, and what was found. */
void view_add_status(struct view *view, const struct monitor *monitor);

/* A heading and up to `count` locks from `first` on. `selected` may be beyond them. */
void view_add_locks(struct view *view, const struct monitor *monitor, unsigned first,
                    unsigned count, unsigned selected);

/* The `count` longest waits in progress, of one lock or (NULL) of all; nothing if there is none. */
void view_add_waits(struct view *view, const struct monitor *monitor, const struct hot_lock *only,
                    unsigned count);

/* With the observer, the `count` stacks that have waited most, and those of as many threads. */
void view_add_leading_stacks(struct view *view, const struct monitor *monitor, unsigned count);

/* `metric` in each second. */
struct human hot_lock_rate(const struct hot_lock *lock, enum metric metric);

/* A lock's figures, then its holders' and its waiters' stacks. */
void view_add_stacks(struct view *view, const struct hot_lock *lock);

#define line_at(view, i) (&g_array_index((view)->lines, struct line, i))

#endif
