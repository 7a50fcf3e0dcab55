#include "lockprof/fleet/rollup_plan.h"

#include "lockprof/fleet/clickhouse.h"
#include "lockprof/fleet/rollups.h"
#include "lockprof/fleet/selects.h"

#include <inttypes.h>

/* The server takes statements of 256 KiB. Periods that do not fit are summed from their batches. */
#define MOST_CONDITION_BYTES 65536

struct plan {
    GString *condition;
    int64_t summands;
    int64_t run_first, run_end; /* periods in a row in which every host agrees, not yet written */
};

static void add_term(GString *condition, int64_t first, int64_t end, const char *hosts)
{
    g_string_append_printf(condition, "%s(end_ns >= %" PRId64 " AND end_ns < %" PRId64 "%s)",
                           condition->len ? " OR " : "", first * ROLLUP_PERIOD_NS,
                           end * ROLLUP_PERIOD_NS, hosts);
}

static void end_run(struct plan *plan)
{
    if (plan->run_first < plan->run_end)
        add_term(plan->condition, plan->run_first, plan->run_end, "");
}

static GString *excluding(const GPtrArray *hosts)
{
    GString *condition = g_string_new(" AND host NOT IN (");
    for (guint i = 0; i < hosts->len; i++) {
        g_autofree char *quoted = sql_quote(hosts->pdata[i]);
        g_string_append_printf(condition, "%s%s", i ? ", " : "", quoted);
    }
    return g_string_append_c(condition, ')');
}

static void read_period(struct reader *reader, void *context)
{
    struct plan *plan = context;
    int64_t period = take_integer(reader);
    int64_t agreeing_hosts = take_integer(reader);
    int64_t change = take_integer(reader);
    g_autoptr(GPtrArray) other_hosts = take_strings(reader);
    g_autoptr(GString) exception = excluding(other_hosts);
    if (period < 0 || period >= INT64_MAX / ROLLUP_PERIOD_NS ||
        agreeing_hosts < MAX(other_hosts->len, 1) ||
        plan->condition->len + exception->len > MOST_CONDITION_BYTES)
        return;
    add_to(&plan->summands, change);
    if (other_hosts->len > 0) {
        add_term(plan->condition, period, period + 1, exception->str);
        return;
    }
    if (period != plan->run_end) {
        end_run(plan);
        plan->run_first = period;
    }
    plan->run_end = period + 1;
}

char *rollup_plan(const struct endpoint *endpoint, const struct scope *scope, int64_t last_end_ns,
                  int64_t *summands)
{
    struct select select = {.sql = sql_for_rollups(scope, last_end_ns)};
    struct plan plan = {.condition = g_string_new(NULL), .summands = *summands};
    bool ok = selects_run(endpoint, &select, 1, NULL) &&
              clickhouse_read_rows(select.reply, read_period, &plan, NULL);
    selects_clear(&select, 1);
    end_run(&plan);
    ok = ok && plan.condition->len > 0;
    if (ok)
        *summands = plan.summands;
    return g_string_free(plan.condition, !ok);
}
