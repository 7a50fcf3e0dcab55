/* Where the user is in `top`, and the view that follows from it. Nothing here knows a terminal. */
#ifndef LOCKPROF_TOP_BROWSER_H
#define LOCKPROF_TOP_BROWSER_H

#include "lockprof/top/view.h"

/* Zeroed at first. */
struct browser {
    const struct monitor *monitor;
    /* The chosen lock is known by name, as its rank changes. NULL follows the hottest. */
    char *chosen_name;
    uint64_t chosen_segment;
    bool opened; /* its stacks are shown */
    int scroll;  /* the first lock, or line of stacks, that is shown */
};

void browser_clear(struct browser *browser);

/* Moves the selection, or scrolls the stacks, down by `lines`. */
void browser_move(struct browser *browser, int lines);
void browser_open(struct browser *browser);
void browser_close(struct browser *browser);

/* At most `height` lines. */
struct view browser_view(struct browser *browser, int width, int height);

#endif
