#include "lockprof/fleet/query.h"

#include "lockprof/analysis/groups.h"
#include "lockprof/base/moment.h"
#include "lockprof/fleet/clickhouse.h"
#include "lockprof/fleet/query_sql.h"
#include "lockprof/fleet/rollup_plan.h"
#include "lockprof/fleet/selects.h"
#include "lockprof/profile/single_waits.h"
#include "lockprof/profile/unknown_holders.h"

#include <inttypes.h>

enum {
    TIMELINE_SLOTS = 64,
    LEAST_SLOT_NS = 1000000,
    TRIES = 2, /* batches that were on their way when the query began have landed by the second */
};

/* What the filter matches at one moment. */
struct extent {
    int64_t stored_rows;
    int64_t rows;    /* fewer if a shard has repeats */
    int64_t batches; /* fewer still if a retry went to another shard, after resharding */
    int64_t hosts;
    int64_t start_ns;
    int64_t end_ns;
    int64_t summands;
    int64_t lost_batches;
};

/* A profile, and the count of what its sums were made of. */
struct result {
    struct assembly assembly;
    const struct subquery *subquery; /* the one being read */
    int64_t summands;
};

/* The subqueries on batches, and then any on rollups. */
struct sums {
    struct select selects[2 * SUBQUERY_COUNT];
    const struct subquery *subqueries[2 * SUBQUERY_COUNT];
    size_t count;
};

static void read_extent(struct reader *reader, void *context)
{
    struct extent *extent = context;
    extent->rows = take_integer(reader);
    extent->batches = take_integer(reader);
    extent->hosts = take_integer(reader);
    extent->start_ns = take_integer(reader);
    extent->end_ns = take_integer(reader);
    extent->summands = take_integer(reader);
}

static void read_number(struct reader *reader, void *number)
{
    *(int64_t *)number = take_integer(reader);
}

static bool measure_extent(const struct endpoint *endpoint, const struct scope *scope,
                           struct extent *extent, GError **error)
{
    struct select selects[] = {{.sql = sql_for_extent(scope)},
                               {.sql = sql_for_stored_rows(scope)},
                               {.sql = sql_for_losses(scope)}};
    *extent = (struct extent){0};
    bool ok = selects_run(endpoint, selects, G_N_ELEMENTS(selects), error) &&
              clickhouse_read_rows(selects[0].reply, read_extent, extent, error) &&
              clickhouse_read_rows(selects[1].reply, read_number, &extent->stored_rows, error) &&
              clickhouse_read_rows(selects[2].reply, read_number, &extent->lost_batches, error);
    selects_clear(selects, G_N_ELEMENTS(selects));
    return ok;
}

/* Only a try that can be made again may count on there being no repeats. */
static struct summing plan_summing(const struct extent *extent, int64_t since_ns, bool is_last_try)
{
    int64_t length_ns = add_saturating(extent->end_ns, -MAX(extent->start_ns, since_ns));
    struct summing summing = {REPEATS_GO_IN_EACH_SHARD,
                              MAX(length_ns / TIMELINE_SLOTS, LEAST_SLOT_NS), extent->end_ns, NULL};
    if (extent->rows != extent->batches)
        summing.repeats = REPEATS_GO_CENTRALLY;
    else if (extent->stored_rows == extent->rows && !is_last_try)
        summing.repeats = REPEATS_STAY;
    return summing;
}

static void read_subquery_row(struct reader *reader, void *context)
{
    struct result *result = context;
    int64_t count = take_integer(reader);
    if (result->subquery->kind != IS_CHOICE)
        add_to(&result->summands, count);
    result->subquery->read_row(reader, &result->assembly);
}

static bool assemble(struct result *result, const struct sums *sums, const struct select *names,
                     GError **error)
{
    struct assembly *assembly = &result->assembly;
    assembly->lookup = name_lookup_new(assembly->profile, names[0].reply, names[1].reply, error);
    bool ok = assembly->lookup != NULL;
    for (size_t i = 0; ok && i < sums->count; i++) {
        result->subquery = sums->subqueries[i];
        ok = clickhouse_read_rows(sums->selects[i].reply, read_subquery_row, result, error);
    }
    name_lookup_free(assembly->lookup);
    profile_sort_waits(assembly->profile);
    unknown_holders_settle(assembly->profile);
    groups_assign(assembly->profile);
    return ok;
}

static void add_sum(struct sums *sums, const struct subquery *subquery, char *sql)
{
    sums->selects[sums->count] = (struct select){.sql = sql};
    sums->subqueries[sums->count++] = subquery;
}

/* Names are fetched after the sums, because a batch's names are stored before it is. */
static struct profile *fetch_profile(const struct endpoint *endpoint, const struct scope *scope,
                                     const struct summing *summing, int64_t *summands,
                                     struct fleet_tally *tally, GError **error)
{
    struct sums sums = {.count = 0};
    struct select names[] = {{.sql = sql_for_keys(scope)}, {.sql = sql_for_stacks(scope)}};
    for (size_t i = 0; i < SUBQUERY_COUNT; i++)
        add_sum(&sums, &subqueries[i], sql_for_subquery(scope, &subqueries[i], summing));
    for (size_t i = 0; summing->rolled && i < SUBQUERY_COUNT; i++)
        if (subqueries[i].kind == IS_BULK)
            add_sum(&sums, &subqueries[i],
                    sql_for_subquery_of_rollups(scope, &subqueries[i], summing));
    struct result result = {.assembly = {.profile = profile_new(), .slot_ns = summing->slot_ns}};
    if (!selects_run(endpoint, sums.selects, sums.count, error) ||
        !selects_run(endpoint, names, G_N_ELEMENTS(names), error) ||
        !assemble(&result, &sums, names, error))
        g_clear_pointer(&result.assembly.profile, profile_free);
    selects_clear(sums.selects, sums.count);
    selects_clear(names, G_N_ELEMENTS(names));
    *summands = result.summands;
    tally->lost_processes = result.assembly.lost_processes;
    return result.assembly.profile;
}

static void fail_for_nothing(const struct fleet_filter *filter, int64_t lost_batches,
                             GError **error)
{
    g_autofree char *since = moment_text(filter->since_ns);
    g_autofree char *until = moment_text(filter->until_ns);
    fail(error,
         "no batch from %s to %s matches%s; check --service, --since and the other "
         "filters",
         since, until, lost_batches ? ", and agents dropped some" : "");
}

static void add_notes(struct profile *profile, bool is_steady, int64_t lost_batches)
{
    if (!is_steady)
        profile_add_note(profile,
                         "Late batches arrived during the query, so totals, histograms and "
                         "the timeline may differ in which of them they include.");
    if (lost_batches > 0)
        profile_add_note(profile,
                         "Agents dropped up to %" PRId64 " batches of this time from their spools, "
                         "so the totals may be too low.",
                         lost_batches);
}

/*
 * The batches of an extent stay. So sums that were made of just as many summands as it has were
 * made of those batches, each once: a late batch or a repeat would have added some.
 */
struct profile *fleet_query(const struct endpoint *endpoint, const struct fleet_filter *filter,
                            struct fleet_tally *tally, GError **error)
{
    const struct scope scope = {endpoint->database, filter};
    struct extent extent;
    if (!measure_extent(endpoint, &scope, &extent, error))
        return NULL;
    for (int tries = 1; extent.batches > 0; tries++) {
        *tally = (struct fleet_tally){extent.batches, extent.hosts, extent.lost_batches, 0};
        struct summing summing = plan_summing(&extent, filter->since_ns, tries == TRIES);
        int64_t summands, expected = extent.summands;
        /* A rollup that arrives meanwhile would count twice, so the last try does without. */
        g_autofree char *rolled = tries < TRIES && summing.repeats != REPEATS_GO_CENTRALLY
                                      ? rollup_plan(endpoint, &scope, extent.end_ns, &expected)
                                      : NULL;
        summing.rolled = rolled;
        struct profile *profile =
            fetch_profile(endpoint, &scope, &summing, &summands, tally, error);
        bool is_steady = summands == expected;
        if (!profile || (!is_steady && !measure_extent(endpoint, &scope, &extent, error))) {
            profile_free(profile);
            return NULL;
        }
        /* With repeats across shards, an extent has too many summands. */
        is_steady |= summing.repeats == REPEATS_GO_CENTRALLY && extent.batches == tally->batches;
        if (is_steady || tries == TRIES) {
            add_notes(profile, is_steady, tally->lost_batches);
            note_lost_processes(profile, tally->lost_processes);
            return profile;
        }
        profile_free(profile);
    }
    fail_for_nothing(filter, extent.lost_batches, error);
    return NULL;
}
