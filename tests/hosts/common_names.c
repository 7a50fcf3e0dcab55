/* Locks whose nearest name is one that many share: an array's, a wrapper's or the C library's. */
#include "truth.h"

#define STRIPES 16

static pthread_mutex_t stripes[STRIPES];

static FRAME void begin_transaction(void)
{
    for (int i = 0; i < STRIPES; i++)
        pthread_mutex_lock(&stripes[i]);
    sleep_ns(4 * MS);
    for (int i = STRIPES; i-- > 0;)
        pthread_mutex_unlock(&stripes[i]);
    KEEP_FRAME();
}

static void *use_stripes(void *number)
{
    for (size_t next = (size_t)number * 5; keeps_going(); sleep_ns(500 * US)) {
        if (!number) {
            begin_transaction();
            continue;
        }
        pthread_mutex_lock(&stripes[++next % STRIPES]);
        pthread_mutex_unlock(&stripes[next % STRIPES]);
    }
    return NULL;
}

static void run_stripes(int64_t ns)
{
    run_threads(use_stripes, 5, ns);
}

static pthread_mutex_t *gadgets[10];

static FRAME pthread_mutex_t *gadget_of(int kind)
{
    pthread_mutex_t *gadget = calloc(1 + (size_t)kind, sizeof(pthread_mutex_t));
    pthread_mutex_init(gadget, NULL);
    return gadget;
}

#define SET_UP(name, kind)               \
    static FRAME void name(void)         \
    {                                    \
        gadgets[kind] = gadget_of(kind); \
        KEEP_FRAME();                    \
    }
SET_UP(set_up_cache, 0)
SET_UP(set_up_log, 1)

static void *use_gadget(void *number)
{
    struct tally unused = {0};
    for (; keeps_going(); sleep_ns(100 * US))
        WITH_MUTEX(&unused, gadgets[(size_t)number % 2], sleep_ns(MS));
    return NULL;
}

/* Most of the wrapper's callers never run. */
static void run_gadgets(int64_t ns)
{
    set_up_cache();
    set_up_log();
    if (ns == 0) {
        gadgets[2] = gadget_of(2);
        gadgets[3] = gadget_of(3);
        gadgets[4] = gadget_of(4);
        gadgets[5] = gadget_of(5);
        gadgets[6] = gadget_of(6);
        gadgets[7] = gadget_of(7);
    }
    run_threads(use_gadget, 4, ns);
}

static FRAME void write_slowly(void)
{
    flockfile(stderr);
    sleep_ns(2 * MS);
    funlockfile(stderr);
    KEEP_FRAME();
}

static void *use_stream(void *number)
{
    (void)number;
    for (; keeps_going(); sleep_ns(100 * US))
        write_slowly();
    return NULL;
}

static void run_stream(int64_t ns)
{
    run_threads(use_stream, 4, ns);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"stripes", run_stripes}, {"gadgets", run_gadgets}, {"stream", run_stream}, {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
