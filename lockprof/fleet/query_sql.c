#include "lockprof/fleet/query_sql.h"

#include "lockprof/base/moment.h"
#include "lockprof/fleet/clickhouse.h"
#include "lockprof/fleet/rollups.h"
#include "lockprof/fleet/tables.h"

#include <inttypes.h>

static void require(GString *condition, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    g_autofree char *quoted = sql_quote(text);
    g_string_append_printf(condition, " AND %s%s%s", before, quoted, after);
}

/* This much applies to every table. */
static GString *match_days(const struct fleet_filter *filter, int64_t until_ns)
{
    g_autofree char *since = moment_text(filter->since_ns);
    g_autofree char *until = moment_text(until_ns);
    GString *condition = g_string_new(NULL);
    g_string_printf(condition, "day >= '%.10s' AND day <= '%.10s'", since, until);
    require(condition, "service = ", filter->deployment.service, "");
    return condition;
}

/* A record of losses may end long after the time asked for, and still reach back into it. */
static char *match_batches(const struct fleet_filter *filter, bool losses)
{
    int64_t last_ns = losses ? MAX(filter->until_ns, moment_now_ns()) : filter->until_ns;
    GString *condition = match_days(filter, last_ns);
    g_string_append_printf(
        condition, " AND end_ns > %" PRId64 " AND %s <= %" PRId64, filter->since_ns,
        losses ? "lost_batches > 0 AND start_ns" : "lost_batches = 0 AND end_ns", filter->until_ns);
    require(condition, "host = ", filter->deployment.host, "");
    require(condition, "version = ", filter->deployment.version, "");
    for (char **tag = filter->deployment.tags; tag && *tag; tag++)
        require(condition, "has(tags, ", *tag, ")");
    return g_string_free(condition, FALSE);
}

char *sql_for_stored_rows(const struct scope *scope)
{
    g_autofree char *condition = match_batches(scope->filter, false);
    return g_strdup_printf("SELECT count() AS r FROM `%s`." BATCHES_TABLE " WHERE %s",
                           scope->database, condition);
}

char *sql_for_extent(const struct scope *scope)
{
    g_autofree char *condition = match_batches(scope->filter, false);
    return g_strdup_printf("SELECT tuple(count(), uniqExact(id), uniqExact(host), min(start_ns), "
                           "max(end_ns), sum(summands)) AS r "
                           "FROM `%s`." BATCHES_TABLE " FINAL PREWHERE %s",
                           scope->database, condition);
}

char *sql_for_losses(const struct scope *scope)
{
    g_autofree char *condition = match_batches(scope->filter, true);
    return g_strdup_printf("SELECT sum(lost_batches) AS r FROM (SELECT id, lost_batches "
                           "FROM `%s`." BATCHES_TABLE " WHERE %s LIMIT 1 BY id)",
                           scope->database, condition);
}

static char *sql_for_names(const struct scope *scope, const char *table, const char *columns)
{
    g_autoptr(GString) days = match_days(scope->filter, scope->filter->until_ns);
    return g_strdup_printf("SELECT tuple(%s) AS r FROM `%s`.%s WHERE %s GROUP BY hash", columns,
                           scope->database, table, days->str);
}

char *sql_for_keys(const struct scope *scope)
{
    return sql_for_names(scope, KEYS_TABLE, NAME_LOOKUP_KEY_COLUMNS);
}

char *sql_for_stacks(const struct scope *scope)
{
    return sql_for_names(scope, STACKS_TABLE, NAME_LOOKUP_STACK_COLUMNS);
}

static char *match_until(const struct scope *scope, int64_t last_end_ns)
{
    struct fleet_filter filter = *scope->filter;
    filter.until_ns = last_end_ns;
    return match_batches(&filter, false);
}

#define BULK_SUMMANDS "(toInt64(summands) - length(locks.site) - 1)"

char *sql_for_rollups(const struct scope *scope, int64_t last_end_ns)
{
    g_autofree char *condition = match_until(scope, last_end_ns);
    return g_strdup_printf(
        "SELECT tuple(period, countIf(agrees), sumIf(change, agrees), groupArrayIf(host, NOT "
        "agrees)) AS r FROM ("
        "SELECT intDiv(end_ns, %" PRId64
        ") AS period, host, sumIf(id, side < 0) = sumIf(id, side > 0) AS agrees, "
        "sum(side * bulk) AS change FROM ("
        "SELECT end_ns, host, id, toInt8(-1) AS side, " BULK_SUMMANDS
        " AS bulk FROM `%s`." BATCHES_TABLE " FINAL PREWHERE %s UNION ALL "
        "SELECT end_ns, host, id, toInt8(1) AS side, " BULK_SUMMANDS
        " AS bulk FROM `%s`." ROLLUPS_TABLE " WHERE %s"
        ") GROUP BY period, host) GROUP BY period ORDER BY period",
        ROLLUP_PERIOD_NS, scope->database, condition, scope->database, condition);
}

char *sql_for_subquery_of_rollups(const struct scope *scope, const struct subquery *subquery,
                                  const struct summing *summing)
{
    g_autofree char *condition = match_until(scope, summing->last_end_ns);
    return g_strdup_printf("SELECT tuple(count(), %s) AS r FROM `%s`." ROLLUPS_TABLE
                           " ARRAY JOIN %s PREWHERE %s AND (%s) %s",
                           subquery->columns, scope->database, subquery->array_join, condition,
                           summing->rolled, subquery->rest);
}

char *sql_for_subquery(const struct scope *scope, const struct subquery *subquery,
                       const struct summing *summing)
{
    g_autofree char *matching = match_until(scope, summing->last_end_ns);
    g_autofree char *condition = summing->rolled && subquery->kind == IS_BULK
                                     ? g_strdup_printf("%s AND NOT (%s)", matching, summing->rolled)
                                     : g_strdup(matching);
    g_autofree char *join = subquery->array_join
                                ? g_strconcat("ARRAY JOIN ", subquery->array_join, NULL)
                                : g_strdup("");
    g_autofree char *slot = g_strdup_printf("%" PRId64, summing->slot_ns);
    g_autoptr(GString) rest = g_string_new(subquery->rest);
    g_string_replace(rest, "{slot}", slot, 0);
    enum repeats repeats = subquery->kind != IS_CHOICE ? summing->repeats : REPEATS_STAY;
    if (repeats == REPEATS_GO_CENTRALLY)
        return g_strdup_printf(
            "SELECT tuple(count(), %s) AS r FROM (SELECT * FROM `%s`." BATCHES_TABLE
            " WHERE %s LIMIT 1 BY id) %s %s",
            subquery->columns, scope->database, condition, join, rest->str);
    return g_strdup_printf("SELECT tuple(count(), %s) AS r FROM `%s`." BATCHES_TABLE
                           " %s %s PREWHERE %s %s",
                           subquery->columns, scope->database,
                           repeats == REPEATS_STAY ? "" : "FINAL", join, condition, rest->str);
}
