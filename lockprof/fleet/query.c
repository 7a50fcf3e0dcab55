#include "lockprof/fleet/query.h"

#include "lockprof/fleet/clickhouse.h"
#include "lockprof/fleet/moment.h"
#include "lockprof/fleet/schema.h"
#include "lockprof/fleet/sections.h"
#include "lockprof/profile/merge.h"

#include <inttypes.h>

enum {
    TIMELINE_SLOTS = 64,
    LEAST_SLOT_NS = 1000000,
    PARALLEL_STATEMENTS = 4,
};

/* What the filter matches at one moment. */
struct extent {
    int64_t rows;
    int64_t batches; /* fewer than rows if a retry went to another shard, after resharding */
    int64_t hosts;
    int64_t start_ns;
    int64_t end_ns;
};

struct statement {
    char *sql;
    GBytes *reply;
    GError *error;
};

struct query {
    const struct endpoint *endpoint;
    const struct fleet_filter *filter;
    struct clickhouse *clickhouse;
    char *condition;
    struct extent extent;
    int64_t slot_ns;
    struct statement statements[SECTION_COUNT];
    struct statement sites, stacks;
};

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
    require(condition, "service = ", filter->origin.service, "");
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
    require(condition, "host = ", filter->origin.host, "");
    require(condition, "version = ", filter->origin.version, "");
    for (char **tag = filter->origin.tags; tag && *tag; tag++)
        require(condition, "has(tags, ", *tag, ")");
    return g_string_free(condition, FALSE);
}

static void read_extent(struct reader *reader, void *context)
{
    struct extent *extent = context;
    extent->rows = take_integer(reader);
    extent->batches = take_integer(reader);
    extent->hosts = take_integer(reader);
    extent->start_ns = take_integer(reader);
    extent->end_ns = take_integer(reader);
}

static bool measure_extent(const struct query *query, struct extent *extent, GError **error)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT tuple(count(), uniqExact(id), uniqExact(host), min(start_ns), max(end_ns)) AS r "
        "FROM `%s`." BATCHES_TABLE " FINAL PREWHERE %s",
        query->endpoint->database, query->condition);
    g_autoptr(GBytes) reply = clickhouse_select(query->clickhouse, sql, error);
    *extent = (struct extent){0};
    return reply && clickhouse_read_rows(reply, read_extent, extent, error);
}

static void read_losses(struct reader *reader, void *lost_batches)
{
    *(int64_t *)lost_batches = take_integer(reader);
}

static bool count_losses(const struct query *query, int64_t *lost_batches, GError **error)
{
    g_autofree char *condition = match_batches(query->filter, true);
    g_autofree char *sql =
        g_strdup_printf("SELECT sum(lost_batches) AS r FROM (SELECT id, lost_batches "
                        "FROM `%s`." BATCHES_TABLE " WHERE %s LIMIT 1 BY id)",
                        query->endpoint->database, condition);
    g_autoptr(GBytes) reply = clickhouse_select(query->clickhouse, sql, error);
    return reply && clickhouse_read_rows(reply, read_losses, lost_batches, error);
}

/* FINAL lets each shard drop repeats and sum by itself. Repeats across shards need one place. */
static char *section_sql(const struct query *query, const struct section *section)
{
    g_autofree char *join =
        section->array_join ? g_strconcat("ARRAY JOIN ", section->array_join, NULL) : g_strdup("");
    g_autofree char *slot = g_strdup_printf("%" PRId64, query->slot_ns);
    g_autoptr(GString) rest = g_string_new(section->rest);
    g_string_replace(rest, "{slot}", slot, 0);
    if (query->extent.rows == query->extent.batches)
        return g_strdup_printf(
            "SELECT tuple(%s) AS r FROM `%s`." BATCHES_TABLE " FINAL %s PREWHERE %s %s",
            section->columns, query->endpoint->database, join, query->condition, rest->str);
    return g_strdup_printf("SELECT tuple(%s) AS r FROM (SELECT * FROM `%s`." BATCHES_TABLE
                           " WHERE %s LIMIT 1 BY id) %s %s",
                           section->columns, query->endpoint->database, query->condition, join,
                           rest->str);
}

static char *names_sql(const struct query *query, const char *table, const char *columns)
{
    g_autoptr(GString) days = match_days(query->filter, query->filter->until_ns);
    return g_strdup_printf("SELECT tuple(%s) AS r FROM `%s`.%s WHERE %s GROUP BY hash", columns,
                           query->endpoint->database, table, days->str);
}

static void clear_statement(struct statement *statement)
{
    g_free(statement->sql);
    g_clear_pointer(&statement->reply, g_bytes_unref);
    g_clear_error(&statement->error);
}

static void run_statement(void *pointer, void *endpoint)
{
    struct statement *statement = pointer;
    struct clickhouse *clickhouse = clickhouse_open(endpoint);
    statement->reply = clickhouse_select(clickhouse, statement->sql, &statement->error);
    clickhouse_close(clickhouse);
}

static GThreadPool *new_pool(const struct query *query)
{
    return g_thread_pool_new(run_statement, (void *)query->endpoint, PARALLEL_STATEMENTS, FALSE,
                             NULL);
}

static void start(GThreadPool *pool, struct statement *statement, char *sql)
{
    clear_statement(statement);
    statement->sql = sql;
    g_thread_pool_push(pool, statement, NULL);
}

static bool succeeded(const struct statement *statement, GError **error)
{
    return statement->reply || fail(error, "%s", statement->error->message);
}

/* `is_steady` tells whether every section saw the same batches. */
static bool fetch_sections(struct query *query, bool *is_steady, GError **error)
{
    struct extent before = query->extent;
    int64_t start_ns = MAX(before.start_ns, query->filter->since_ns);
    query->slot_ns = MAX(add_saturating(before.end_ns, -start_ns) / TIMELINE_SLOTS, LEAST_SLOT_NS);
    GThreadPool *pool = new_pool(query);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        start(pool, &query->statements[i], section_sql(query, &sections[i]));
    g_thread_pool_free(pool, FALSE, TRUE);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (!succeeded(&query->statements[i], error))
            return false;
    if (!measure_extent(query, &query->extent, error))
        return false;
    *is_steady = query->extent.rows == before.rows && query->extent.batches == before.batches;
    return true;
}

/* After the sections, because a batch's names are stored before it is. */
static bool fetch_names(struct query *query, GError **error)
{
    GThreadPool *pool = new_pool(query);
    start(pool, &query->sites, names_sql(query, SITES_TABLE, GLOSSARY_SITE_COLUMNS));
    start(pool, &query->stacks, names_sql(query, STACKS_TABLE, GLOSSARY_STACK_COLUMNS));
    g_thread_pool_free(pool, FALSE, TRUE);
    return succeeded(&query->sites, error) && succeeded(&query->stacks, error);
}

static bool assemble(const struct query *query, struct profile *profile, GError **error)
{
    struct assembly assembly = {
        profile, glossary_new(profile, query->sites.reply, query->stacks.reply, error),
        query->slot_ns};
    bool ok = assembly.glossary != NULL;
    for (size_t i = 0; ok && i < SECTION_COUNT; i++)
        ok = clickhouse_read_rows(query->statements[i].reply, sections[i].read_row, &assembly,
                                  error);
    glossary_free(assembly.glossary);
    profile_sort_waits(profile);
    return ok;
}

static bool fail_for_nothing(const struct fleet_filter *filter, int64_t lost_batches,
                             GError **error)
{
    g_autofree char *since = moment_text(filter->since_ns);
    g_autofree char *until = moment_text(filter->until_ns);
    return fail(error,
                "no batch from %s to %s matches%s; check --service, --since and the other "
                "filters",
                since, until, lost_batches ? ", and agents dropped some" : "");
}

static bool run(struct query *query, struct profile *profile, struct fleet_tally *tally,
                GError **error)
{
    if (!measure_extent(query, &query->extent, error) ||
        !count_losses(query, &tally->lost_batches, error))
        return false;
    if (query->extent.batches == 0)
        return fail_for_nothing(query->filter, tally->lost_batches, error);
    /* Batches that were on their way when the query began have landed by the second try. */
    bool is_steady = false;
    for (int tries = 0; tries < 2 && !is_steady; tries++)
        if (!fetch_sections(query, &is_steady, error))
            return false;
    if (!fetch_names(query, error) || !assemble(query, profile, error))
        return false;

    tally->batches = query->extent.batches;
    tally->hosts = query->extent.hosts;
    if (!is_steady)
        profile_add_note(profile,
                         "Late batches arrived during the query, so totals, histograms and "
                         "the timeline may differ in which of them they include.");
    if (tally->lost_batches > 0)
        profile_add_note(profile,
                         "Agents dropped up to %" PRId64 " batches of this time from their spools, "
                         "so the totals may be too low.",
                         tally->lost_batches);
    return true;
}

struct profile *fleet_query(const struct endpoint *endpoint, const struct fleet_filter *filter,
                            struct fleet_tally *tally, GError **error)
{
    struct query query = {.endpoint = endpoint,
                          .filter = filter,
                          .clickhouse = clickhouse_open(endpoint),
                          .condition = match_batches(filter, false)};
    struct profile *profile = profile_new();
    *tally = (struct fleet_tally){0};
    if (!run(&query, profile, tally, error))
        g_clear_pointer(&profile, profile_free);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        clear_statement(&query.statements[i]);
    clear_statement(&query.sites);
    clear_statement(&query.stacks);
    g_free(query.condition);
    clickhouse_close(query.clickhouse);
    return profile;
}
