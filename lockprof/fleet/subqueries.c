#include "lockprof/fleet/subqueries.h"

#include "lockprof/fleet/batch_row.h"

/* The server counts an array's places from 1, and gives 0 for one that is missing. */
#define COVERAGE_COLUMNS "cost[8], cost[9], cost[10]"
G_STATIC_ASSERT(COST_KINDS_SEEN + 1 == 8);

/* The server is quicker with narrow keys. Ends span few slots, but a first batch starts early. */
#define BY_SLOTS "toUInt32(intDiv(start_ns, {slot})), toUInt16(intDiv(end_ns, {slot}))"
#define SUM_COUNT(name) "sum(" name "_low + " name "_high * 65536)"
#define SUM_NS(name) "sum(" name "_low + " name "_high * 4294967296)"
#define HOLD_SUMS \
    SUM_NS("holds.blame_ns") ", " SUM_NS("holds.hold_ns") ", " SUM_COUNT("holds.acquisitions")
#define WAIT_SUMS SUM_COUNT("waits.contentions") ", " SUM_NS("waits.wait_ns")
#define STALL_COLUMNS "exemplars.site, exemplars.start_ns, exemplars.wait_ns, exemplars.trace_id"
#define COMMONEST "GROUP BY line ORDER BY count() DESC, line LIMIT 32"

/* The slowest come first. */
const struct subquery subqueries[SUBQUERY_COUNT] = {
    {"histograms.site, toInt64(histograms.is_hold), toInt64(histograms.shift), "
     "toInt64(histograms.first_bucket), sumForEach(histograms.weights)",
     "histograms",
     "GROUP BY histograms.site, histograms.is_hold, histograms.shift, histograms.first_bucket",
     assemble_histogram, IS_BULK},
    {"holds.site, " HOLD_SUMS, "holds", "GROUP BY holds.site", assemble_holds, IS_BULK},
    {"waits.site, " WAIT_SUMS, "waits", "GROUP BY waits.site", assemble_waits, IS_BULK},
    {"hold_variances.site, sum(hold_variances.blame_ns), sum(hold_variances.hold_ns), "
     "sum(hold_variances.acquisitions)",
     "hold_variances", "GROUP BY hold_variances.site", assemble_hold_variances, IS_BULK},
    {"wait_variances.site, sum(wait_variances.contentions), sum(wait_variances.wait_ns)",
     "wait_variances", "GROUP BY wait_variances.site", assemble_wait_variances, IS_BULK},
    {"locks.site, toInt64(locks.is_inexact), sum(locks.exact_contentions), "
     "sum(locks.exact_wait_ns), sum(locks.samples), sum(locks.measured_blame_ns), "
     "sum(locks.instances), max(locks.longest_wait_ns), max(locks.longest_hold_ns), "
     "min(start_ns), max(end_ns), avg(locks.rate_pct), sumForEach(locks.slice_wait_ns)",
     "locks",
     "GROUP BY locks.site, locks.is_inexact, toUInt8(length(locks.slice_wait_ns)), " BY_SLOTS
     " ORDER BY locks.is_inexact",
     assemble_lock, IS_SUM},
    {"rare.site, toInt64(rare.metric), sum(rare.low), sum(rare.high), sum(rare.variance)", "rare",
     "GROUP BY rare.site, rare.metric", assemble_rare, IS_BULK},
    {"sampler, max(target_overhead_pct), toInt64(max(used_locks)), " COVERAGE_COLUMNS
     ", sumForEach(cost), "
     "min(start_ns), max(end_ns), avg(multiplier), sumForEach(slices.budget_ns), "
     "sumForEach(slices.overhead_ns)",
     NULL, "GROUP BY sampler, " COVERAGE_COLUMNS ", length(slices.budget_ns), " BY_SLOTS,
     assemble_profiler, IS_SUM},
    {"exemplars.site, argMax(exemplars.start_ns, exemplars.wait_ns), max(exemplars.wait_ns), "
     "argMax(exemplars.trace_id, exemplars.wait_ns)",
     "exemplars",
     "GROUP BY exemplars.site, intDiv(exemplars.start_ns, {slot}) "
     "ORDER BY max(exemplars.wait_ns) DESC LIMIT 4096",
     assemble_exemplar, IS_CHOICE},
    {STALL_COLUMNS, "exemplars",
     "GROUP BY " STALL_COLUMNS
     " HAVING exemplars.wait_ns < 0 ORDER BY exemplars.wait_ns LIMIT 1024",
     assemble_stall, IS_CHOICE},
    /* Spans that cross the same boundary overlap. Only gaps within a hundredth of a slot close. */
    {"min(spans.start_ns), max(spans.end_ns)", "spans",
     "GROUP BY intDiv(spans.start_ns, intDiv({slot}, 100)), "
     "intDiv(spans.end_ns, intDiv({slot}, 100)) ORDER BY min(spans.start_ns)",
     assemble_span, IS_CHOICE},
    {"line", "commands AS line", COMMONEST, assemble_command, IS_CHOICE},
    {"line", "notes AS line", COMMONEST, assemble_note, IS_CHOICE},
};
