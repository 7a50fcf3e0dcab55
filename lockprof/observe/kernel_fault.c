#include "lockprof/observe/kernel_fault.h"

#include "lockprof/observe/scheduling.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/utsname.h>

static enum kernel_choice choice;

void kernel_fault_configure(const struct settings *settings)
{
    choice = settings->kernel;
}

/*
 * The fault (commit b7ca5743a260) needs the delayed dequeue of 6.12, and is mended in 6.12.54,
 * 6.17.6 and 6.18. Releases such as "6.14.0-33" hide backports, so all in between are suspect.
 */
bool release_may_lose_threads(const char *release, bool has_slices)
{
    char *rest;
    long major = strtol(release, &rest, 10);
    if (*rest != '.')
        return true;
    long series = 1000 * major + strtol(rest + 1, &rest, 10);
    long patch = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    if (series < 6012)
        return has_slices;
    return series < 6018 && !(series == 6012 && patch >= 54) && !(series == 6017 && patch >= 6);
}

static void *judge_kernel(void *unused)
{
    (void)unused;
    struct utsname names;
    return GINT_TO_POINTER(uname(&names) != 0 ||
                           release_may_lose_threads(names.release, scheduler_may_have_slices()));
}

bool kernel_may_lose_threads(void)
{
    static GOnce once = G_ONCE_INIT;
    return choice == KERNEL_AUTO ? g_once(&once, judge_kernel, NULL) != NULL
                                 : choice == KERNEL_FAULTY;
}
