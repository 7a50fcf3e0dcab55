#include "lockprof/report/phrases.h"

#include "lockprof/base/names.h"
#include "lockprof/report/wording.h"

char *sentence_plain(char *sentence, bool with_spaces)
{
    char *end = sentence;
    for (const char *at = sentence; at && *at; at++)
        if (*at != *NAME_BEGINS && *at != *NAME_ENDS)
            *end++ = (char)(with_spaces && *at == '\t' ? ' ' : *at);
    if (end)
        *end = '\0';
    return sentence;
}

char *as_name(char *text)
{
    g_autofree char *unbroken = g_strdelimit(text, " ", '\t');
    return g_strconcat(NAME_BEGINS, unbroken, NAME_ENDS, NULL);
}

char *lock_name(const struct profile *profile, uint32_t lock)
{
    return as_name(lock_text(profile, lock, SENTENCE_NAME_COLUMNS));
}

char *function_name(const struct profile_frame *frame)
{
    return frame ? as_name(name_fit(frame->function, SENTENCE_NAME_COLUMNS)) : g_strdup("a thread");
}

char *activity_words(enum thread_state state, const char *call, const char *file)
{
    static const char *const doings[THREAD_STATE_COUNT] = {
        [STATE_RUNNING] = "while it computes",
        [STATE_RUNNABLE] = "while it is queued for a CPU",
        [STATE_SLEEPING] = "while it sleeps",
        [STATE_IO] = "across I/O",
        [STATE_FAULTING] = "across page faults",
        [STATE_THROTTLED] = "while its CPU quota throttles it",
    };
    if (!call[0])
        return g_strdup(doings[state] ?: "while it waits");
    g_autofree char *name = name_fit(call, SENTENCE_NAME_COLUMNS);
    g_autofree char *path =
        file[0] == '/' ? as_name(name_squeeze(file, SENTENCE_TITLE_COLUMNS)) : g_strdup(file);
    return g_strconcat("across ", name, file[0] ? " on " : "", path, NULL);
}
