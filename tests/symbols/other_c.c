#include "tests/symbols/subject.h"

#include <pthread.h>

static pthread_mutex_t namesake;

__attribute__((noinline)) void know_call(struct subject *subject, const char *file)
{
    subject->calls[subject->call_count].file = file;
    subject->calls[subject->call_count++].return_address = __builtin_return_address(0);
}

void describe_other_c(struct subject *subject)
{
    static pthread_mutex_t once;
    /* Each compiler has its own symbol for it. */
    KNOW_LOCK(subject, once, "describe_other_c::once", NULL);
    KNOW_LOCK(subject, namesake, "other_c.c:namesake", "other_c.c:namesake");
}
