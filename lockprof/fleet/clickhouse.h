/* One connection to ClickHouse's HTTP interface, for one thread at a time. */
#ifndef LOCKPROF_FLEET_CLICKHOUSE_H
#define LOCKPROF_FLEET_CLICKHOUSE_H

#include "lockprof/fleet/endpoint.h"
#include "lockprof/fleet/rowbinary.h"

struct clickhouse;

/* `endpoint` must outlive it. Nothing is sent yet. */
struct clickhouse *clickhouse_open(const struct endpoint *endpoint);
void clickhouse_close(struct clickhouse *clickhouse);

/* From any thread: fails the request in progress, within a second, and every later one. */
void clickhouse_cancel(struct clickhouse *clickhouse);

/* A statement without a result. */
bool clickhouse_execute(struct clickhouse *clickhouse, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns once every shard has written its rows. After a failure, some may have been written. */
bool clickhouse_insert(struct clickhouse *clickhouse, const char *table, const GByteArray *rows,
                       GError **error);

/* The bytes of the bodies of all inserts so far, as compressed. */
uint64_t clickhouse_inserted_bytes(const struct clickhouse *clickhouse);

/*
 * Runs a SELECT whose one column is called `r`. The reply is a single array of all its rows, so
 * the server says nothing until every shard has finished, and a reply cut short cannot pass for a
 * shorter result.
 */
GBytes *clickhouse_select(struct clickhouse *clickhouse, const char *select, GError **error);

/* Calls `read_row` for each row of such a reply. Fails unless that uses the reply up exactly. */
bool clickhouse_read_rows(GBytes *reply, void (*read_row)(struct reader *reader, void *context),
                          void *context, GError **error);

/* The result of a SELECT whose `r` is a String. */
GPtrArray *clickhouse_select_strings(struct clickhouse *clickhouse, GError **error,
                                     const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The number that the first row of such a result starts with, or 0 if it has no row. */
bool clickhouse_select_number(struct clickhouse *clickhouse, unsigned *number, GError **error,
                              const char *format, ...) G_GNUC_PRINTF(4, 5);

/* `text` as an SQL string literal. Free it with g_free. */
char *sql_quote(const char *text);

#endif
