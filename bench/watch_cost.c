/* Prints the mean CPU microseconds of a repeated read of the segments in a runtime directory. */
#include "lockprof/collect/watch.h"
#include "lockprof/symbols/symbols.h"

#include <stdio.h>
#include <time.h>

#define ROUNDS 20

static double cpu_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

static bool read_all(const GPtrArray *watches)
{
    struct profile *profile = profile_new();
    bool read = true;
    for (guint i = 0; read && i < watches->len; i++)
        read = watches->pdata[i] && watch_read(watches->pdata[i], profile, NULL);
    profile_free(profile);
    return read;
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) segments = argc == 2 ? segments_find_all(argv[1], NULL) : NULL;
    if (!segments || segments->len == 0) {
        fprintf(stderr, "usage: watch_cost RUNTIME_DIR, with at least one segment in it\n");
        return 2;
    }
    struct symbols *symbols = symbols_new();
    GPtrArray *watches = g_ptr_array_new_with_free_func((GDestroyNotify)watch_close);
    for (guint i = 0; i < segments->len; i++)
        g_ptr_array_add(watches, watch_open(segments->pdata[i], symbols, NULL));

    bool read = read_all(watches); /* the first read finds the symbols */
    double start_us = cpu_us();
    for (int round = 0; read && round < ROUNDS; round++) {
        g_usleep(20 * G_TIME_SPAN_MILLISECOND);
        read = read_all(watches);
    }
    printf("%.1f\n", (cpu_us() - start_us) / ROUNDS / watches->len);
    g_ptr_array_unref(watches);
    symbols_free(symbols);
    return read ? 0 : 2;
}
