#include "lockprof/fleet/selects.h"

#include "lockprof/fleet/clickhouse.h"

#define MOST_AT_ONCE 4

static void run_one(void *pointer, void *endpoint)
{
    struct select *select = pointer;
    struct clickhouse *clickhouse = clickhouse_open(endpoint);
    select->reply = clickhouse_select(clickhouse, select->sql, &select->error);
    clickhouse_close(clickhouse);
}

bool selects_run(const struct endpoint *endpoint, struct select *selects, size_t count,
                 GError **error)
{
    GThreadPool *pool = g_thread_pool_new(run_one, (void *)endpoint, MOST_AT_ONCE, FALSE, NULL);
    for (size_t i = 0; i < count; i++)
        g_thread_pool_push(pool, &selects[i], NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
    for (size_t i = 0; i < count; i++)
        if (selects[i].error)
            return fail(error, "%s", selects[i].error->message);
    return true;
}

void selects_clear(struct select *selects, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_free(selects[i].sql);
        g_clear_pointer(&selects[i].reply, g_bytes_unref);
        g_clear_error(&selects[i].error);
    }
}
