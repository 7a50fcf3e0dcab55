#include "lockprof/fleet/schema.h"

#include "lockprof/fleet/clickhouse.h"
#include "lockprof/fleet/moment.h"

#define RETENTION_TABLE "retention_v1"
#define SHARD_SUFFIX "_shard"
#define FIRST_MAJOR_WITH_TTL 20

/*
 * A batch is one row, so it arrives whole or not at all. A retry repeats that row exactly: it goes
 * to the same shard and partition under the same key, where FINAL counts it once.
 * batch_row.c, batch_sums.c and names.c write the columns in this order.
 */
static const struct table {
    const char *name;
    const char *columns;
    const char *key;
    const char *sharding_key;
    unsigned grace_days; /* names must outlive the batches that use them */
} tables[] = {
    {BATCHES_TABLE,
     "day Date, service String, end_ns Int64, id UInt64, start_ns Int64, "
     "host String, version String, tags Array(String), lost_batches Int64, "
     "sampler String, target_overhead_pct Float64, used_locks UInt8, cost Array(Int64), "
     "commands Array(String), notes Array(String), "
     "spans Nested(start_ns Int64, end_ns Int64), "
     "multiplier Float64, slices Nested(budget_ns Int64, overhead_ns Int64), "
     "sums Nested(site UInt64, contentions_low UInt32, contentions_high UInt32, "
     "wait_ns_low UInt32, wait_ns_high UInt32, blame_ns_low UInt32, blame_ns_high UInt32, "
     "hold_ns_low UInt32, hold_ns_high UInt32, acquisitions_low UInt32, acquisitions_high UInt32), "
     "variances Nested(site UInt64, contentions Float64, wait_ns Float64, blame_ns Float64, "
     "hold_ns Float64, acquisitions Float64), "
     "rare Nested(site UInt64, metrics Array(Int64), variances Array(Float64)), "
     "histograms Nested(site UInt64, is_hold UInt8, shift UInt8, first_bucket UInt8, "
     "weights Array(UInt8)), "
     "locks Nested(site UInt64, counters Array(Int64), peaks Array(Int64), "
     "rate_pct Float64, slice_wait_ns Array(Int64)), "
     "exemplars Nested(site UInt64, start_ns Int64, wait_ns Int64, trace_id String)",
     "service, end_ns, id", "id", 0},
    {SITES_TABLE,
     "day Date, service String, hash UInt64, lock_name String, kind UInt8, mode UInt8, "
     "thread String, labels Array(String), stack UInt64, acquired_at UInt64",
     "service, hash", "hash", 1},
    {STACKS_TABLE,
     "day Date, service String, hash UInt64, "
     "frames Nested(name String, file String, module String, line Int64)",
     "service, hash", "hash", 1},
};

struct setup {
    struct clickhouse *clickhouse;
    const char *database;
    const char *suffix; /* of the tables that hold this server's data */
};

/* The first row of a result as a number, or `absent`. */
static bool first_number(GPtrArray *rows, unsigned absent, unsigned *number)
{
    if (!rows)
        return false;
    *number = rows->len ? (unsigned)g_ascii_strtoull(rows->pdata[0], NULL, 10) : absent;
    g_ptr_array_unref(rows);
    return true;
}

/* Plain tables on replicas would each hold a part of their shard, and a query reads only one. */
static bool check_cluster(const struct setup *setup, const char *cluster, GError **error)
{
    g_autofree char *quoted = sql_quote(cluster);
    unsigned replicas;
    if (!first_number(clickhouse_select_strings(setup->clickhouse, error,
                                                "SELECT toString(max(replica_num)) AS r "
                                                "FROM system.clusters WHERE cluster = %s",
                                                quoted),
                      0, &replicas))
        return false;
    if (replicas == 0)
        return fail(error, "the server knows no cluster '%s'; see its remote_servers", cluster);
    return replicas == 1 ||
           fail(error,
                "the cluster '%s' has replicas, which these tables do not keep in step; "
                "name a cluster with one server in each shard",
                cluster);
}

/* Tables that are there decide whether the data is sharded; a request may not contradict them. */
static bool choose_layout(struct setup *setup, const char *cluster, GError **error)
{
    g_autoptr(GPtrArray) engines = clickhouse_select_strings(
        setup->clickhouse, error,
        "SELECT engine_full AS r FROM system.tables WHERE database = '%s' AND name = '%s'",
        setup->database, BATCHES_TABLE);
    if (!engines || (cluster && !check_cluster(setup, cluster, error)))
        return false;
    const char *engine = engines->len ? engines->pdata[0] : NULL;
    if (engine && cluster) {
        g_autofree char *quoted = sql_quote(cluster);
        g_autofree char *expected = g_strdup_printf("Distributed(%s,", quoted);
        if (!g_str_has_prefix(engine, expected))
            return fail(error,
                        "the database %s has tables that are not sharded over '%s'; "
                        "choose another with --database",
                        setup->database, cluster);
    }
    bool is_sharded = cluster || (engine && g_str_has_prefix(engine, "Distributed"));
    setup->suffix = is_sharded ? SHARD_SUFFIX : "";
    return true;
}

static bool create_table(const struct setup *setup, const struct table *table, const char *cluster,
                         GError **error)
{
    const char *database = setup->database;
    if (!clickhouse_execute(setup->clickhouse, error,
                            "CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) "
                            "ENGINE = ReplacingMergeTree() PARTITION BY day ORDER BY (%s) "
                            "SETTINGS index_granularity = 256",
                            database, table->name, setup->suffix, table->columns, table->key))
        return false;
    if (!cluster)
        return true;
    g_autofree char *quoted = sql_quote(cluster);
    return clickhouse_execute(setup->clickhouse, error,
                              "CREATE TABLE IF NOT EXISTS `%s`.%s (%s) "
                              "ENGINE = Distributed(%s, '%s', '%s" SHARD_SUFFIX "', %s)",
                              database, table->name, table->columns, quoted, database, table->name,
                              table->sharding_key);
}

static bool settle_retention(const struct setup *setup, unsigned wanted_days, unsigned *days,
                             GError **error)
{
    struct clickhouse *clickhouse = setup->clickhouse;
    const char *database = setup->database;
    unsigned stored_days;
    if (!clickhouse_execute(
            clickhouse, error,
            "CREATE TABLE IF NOT EXISTS `%s`." RETENTION_TABLE
            " (revision UInt64, days UInt32) ENGINE = MergeTree() ORDER BY revision",
            database) ||
        !first_number(
            clickhouse_select_strings(clickhouse, error,
                                      "SELECT toString(days) AS r FROM `%s`." RETENTION_TABLE
                                      " ORDER BY revision DESC LIMIT 1",
                                      database),
            0, &stored_days))
        return false;
    *days = wanted_days ? wanted_days : stored_days ? stored_days : DEFAULT_RETENTION_DAYS;
    return *days == stored_days ||
           clickhouse_execute(clickhouse, error,
                              "INSERT INTO `%s`." RETENTION_TABLE
                              " SELECT count() + 1, %u FROM `%s`." RETENTION_TABLE,
                              database, *days, database);
}

/* A day goes once all of it is older than the retention. */
static bool expire(const struct setup *setup, const struct table *table,
                   struct schema_outcome *outcome, GError **error)
{
    unsigned life_days = outcome->retention_days + 1 + table->grace_days;
    g_autofree char *last_expired = moment_text(moment_now_ns() - life_days * NS_PER_DAY);
    g_autoptr(GPtrArray) days = clickhouse_select_strings(
        setup->clickhouse, error,
        "SELECT DISTINCT toString(day) AS r FROM `%s`.%s%s WHERE day <= '%.10s'", setup->database,
        table->name, setup->suffix, last_expired);
    if (!days)
        return false;
    for (guint i = 0; i < days->len; i++) {
        g_autofree char *day = sql_quote(days->pdata[i]);
        if (!clickhouse_execute(setup->clickhouse, error, "ALTER TABLE `%s`.%s%s DROP PARTITION %s",
                                setup->database, table->name, setup->suffix, day))
            return false;
    }
    outcome->dropped_days = MAX(outcome->dropped_days, days->len);
    return !outcome->expires_itself ||
           clickhouse_execute(setup->clickhouse, error,
                              "ALTER TABLE `%s`.%s%s MODIFY TTL toDateTime(day, 'UTC') + "
                              "INTERVAL %u DAY",
                              setup->database, table->name, setup->suffix, life_days);
}

static bool set_up(struct setup *setup, const struct schema_request *request,
                   struct schema_outcome *outcome, GError **error)
{
    unsigned major;
    if (!first_number(clickhouse_select_strings(setup->clickhouse, error, "SELECT version() AS r"),
                      0, &major) ||
        !choose_layout(setup, request->cluster, error) ||
        !clickhouse_execute(setup->clickhouse, error, "CREATE DATABASE IF NOT EXISTS `%s`",
                            setup->database) ||
        !settle_retention(setup, request->retention_days, &outcome->retention_days, error))
        return false;
    outcome->expires_itself = major >= FIRST_MAJOR_WITH_TTL;
    outcome->is_sharded = *setup->suffix != '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (!create_table(setup, &tables[i], request->cluster, error) ||
            !expire(setup, &tables[i], outcome, error))
            return false;
    return true;
}

bool schema_init(const struct endpoint *endpoint, const struct schema_request *request,
                 struct schema_outcome *outcome, GError **error)
{
    struct setup setup = {clickhouse_open(endpoint), endpoint->database, ""};
    *outcome = (struct schema_outcome){0};
    bool ok = set_up(&setup, request, outcome, error);
    clickhouse_close(setup.clickhouse);
    return ok;
}
