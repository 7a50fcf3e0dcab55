#include "lockprof/agent/log.h"

#include "lockprof/base/text.h"

#include <stdio.h>

static void say(const char *message)
{
    g_autofree char *clean = text_clean(message);
    fprintf(stderr, "lockprof agent: %s\n", clean);
}

void agent_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    say(message);
}

void agent_log_change(char **last, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_strcmp0(message, *last) != 0)
        say(message);
    g_free(*last);
    *last = message;
}
