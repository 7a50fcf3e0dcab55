#include "lockprof/diff/diff.h"

#include "lockprof/base/error.h"
#include "lockprof/base/path.h"
#include "lockprof/base/terminal.h"
#include "lockprof/diff/judge.h"
#include "lockprof/diff/stacks.h"
#include "lockprof/diff/throughput.h"
#include "lockprof/diff/whole.h"

#include <math.h>

static bool check_run(struct comparison *comparison, const struct diff_run *run, int side,
                      GError **error)
{
    const struct profile *profile = run->profile;
    struct diff *diff = comparison->diff;
    if (comparison->per == PER_ACQUISITION &&
        (!profile->has_intervals || !covers_metric(profile->coverage, METRIC_ACQUISITIONS)))
        return fail(error, "%s: only the shim's profiles count acquisitions; use --work",
                    run->name);
    /* A program that slipped past the profiler must not pass a gate as free of contention. */
    if (side == AFTER && !profile->used_locks && !profile->rows->len)
        return fail(error,
                    "%s: the profile is empty, as the program called no pthread lock "
                    "function; there is nothing to compare",
                    run->name);
    if (!profile->has_intervals)
        diff_add_note(diff, "Profiles from other tools have no intervals: those shown rest on the "
                            "number of waits, the spread between runs and --noise alone.");
    if (profile_duration_ns(profile) <= 0)
        comparison->timed = false;
    add_to(&diff->sides[side].duration_ns, profile_duration_ns(profile));
    return true;
}

static bool side_has_note(const struct diff_request *request, int side, const char *note)
{
    for (unsigned i = 0; i < request->run_count[side]; i++)
        if (g_ptr_array_find_with_equal_func(request->runs[side][i].profile->notes, note,
                                             g_str_equal, NULL))
            return true;
    return false;
}

/* A note that both sides have stands once, and names neither. */
static void pass_on_notes(struct diff *diff, const struct diff_request *request, int side,
                          const GPtrArray *notes)
{
    for (unsigned i = 0; i < notes->len; i++) {
        const char *note = notes->pdata[i], *whose = side == BEFORE ? "Before: " : "After: ";
        diff_add_note(diff, diff_string(diff, "%s%s",
                                        side_has_note(request, !side, note) ? "" : whose, note));
    }
}

static bool has_events(const struct diff_request *request)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (unsigned i = 0; i < request->run_count[side]; i++) {
            const struct profile *profile = request->runs[side][i].profile;
            if (profile->rows->len || profile->live_waits->len)
                return true;
        }
    }
    return false;
}

static bool check_runs(struct comparison *comparison, const struct diff_request *request,
                       GError **error)
{
    struct diff *diff = comparison->diff;
    if (request->is_filtered && !has_events(request))
        return fail(error, "nothing in these profiles matches the filters");
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct diff_run *runs = request->runs[side];
        unsigned count = request->run_count[side];
        diff->sides[side].first_run = runs->profile;
        diff->sides[side].runs = count;
        diff->sides[side].title = count == 1
                                      ? diff_string(diff, "%s", runs->name)
                                      : diff_string(diff, "%s and %u more", runs->name, count - 1);
        for (unsigned i = 0; i < count; i++) {
            if (!check_run(comparison, &runs[i], side, error))
                return false;
            pass_on_notes(diff, request, side, runs[i].profile->notes);
        }
    }
    if (comparison->per == PER_SECOND && !comparison->timed) {
        comparison->per = PER_PROFILE;
        diff_add_note(diff,
                      "A profile does not say how long it ran, so totals are compared. If the "
                      "runs differ in length, give their seconds or their work with --work.");
    }
    return true;
}

static bool share_a_site(const struct side sides[SIDE_COUNT])
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sides[BEFORE].sites);
    for (void *site; g_hash_table_iter_next(&iterator, &site, NULL);)
        if (g_hash_table_contains(sides[AFTER].sites, site))
            return true;
    return false;
}

/* The file name of the first program profiled; "" if unknown. */
static char *program_of(const struct side *side)
{
    const GPtrArray *commands = side->runs->profile->commands;
    return program_name_of(commands->len ? commands->pdata[0] : "");
}

static bool share_a_program(const struct side sides[SIDE_COUNT])
{
    g_autofree char *before = program_of(&sides[BEFORE]);
    g_autofree char *after = program_of(&sides[AFTER]);
    return *before && strcmp(before, after) == 0;
}

static bool check_overlap(struct comparison *comparison, GError **error)
{
    struct diff *diff = comparison->diff;
    const struct side *sides = comparison->sides;
    unsigned counts[SIDE_COUNT] = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (unsigned i = 0; i < comparison->pairs->len; i++)
            counts[side] += pair_at(comparison->pairs, i)->locks[side] != NULL;
        if (!counts[side])
            diff_add_note(diff, diff_string(diff, "%s is empty: it has no samples of a lock.",
                                            diff->sides[side].title));
    }
    if (!counts[BEFORE] || !counts[AFTER] ||
        comparison->pairs->len < counts[BEFORE] + counts[AFTER])
        return true;
    if (!share_a_site(sides) && !share_a_program(sides))
        return fail(error,
                    "%s and %s have nothing in common: no lock, and no function that takes one; "
                    "are they profiles of the same program?",
                    diff->sides[BEFORE].title, diff->sides[AFTER].title);
    diff_add_note(diff, "The two sides have no lock in common, so only their totals compare.");
    return true;
}

static void sum_group(struct side *side, const GArray *pairs, int which)
{
    bool *members = g_new0(bool, side->locks->len + 1);
    for (unsigned i = 0; i < pairs->len; i++) {
        const struct side_lock *lock = pair_at(pairs, i)->locks[which];
        if (lock)
            members[lock - side_lock_at(side, 0)] = true;
    }
    side_sum_whole(side, members);
    g_free(members);
}

static void take_up_group(struct comparison *comparison, const GArray *pairs, enum wait_group group,
                          GArray *results)
{
    comparison->group = group;
    comparison->results = results;
    g_array_set_size(comparison->pairs, 0);
    for (unsigned i = 0; i < pairs->len; i++)
        if (pair_at(pairs, i)->group == group)
            g_array_append_vals(comparison->pairs, pair_at(pairs, i), 1);
    for (int side = 0; side < SIDE_COUNT; side++)
        sum_group(&comparison->sides[side], comparison->pairs, side);
}

static bool compare(struct comparison *comparison, const struct diff_request *request,
                    GError **error)
{
    struct diff *diff = comparison->diff;
    comparison->scope = scope_of(request);
    scope_explain(&comparison->scope, request, diff);
    for (int side = 0; side < SIDE_COUNT; side++) {
        progress_show("comparing", (size_t)side, SIDE_COUNT);
        side_init(&comparison->sides[side], request->runs[side], request->run_count[side],
                  comparison->scope);
    }
    g_autoptr(GArray) pairs = match_locks(comparison->sides);
    comparison->pairs = g_array_new(FALSE, FALSE, sizeof(struct pair));
    take_up_group(comparison, pairs, GROUP_LOCK, diff->locks);
    bool comparable = check_overlap(comparison, error);
    if (comparable) {
        judge_locks(comparison);
        match_stacks(comparison);
        judge_whole(comparison);
        measure_throughput(comparison);
        take_up_group(comparison, pairs, GROUP_OTHER, diff->other_waits);
    }
    if (comparable && comparison->pairs->len) {
        judge_locks(comparison);
        match_stacks(comparison);
        rank_results(diff->other_waits);
    }
    g_array_unref(comparison->pairs);
    for (int side = 0; side < SIDE_COUNT; side++)
        side_clear(&comparison->sides[side]);
    progress_end();
    return comparable;
}

struct diff *diff_compare(const struct diff_request *request, GError **error)
{
    struct diff *diff = diff_new();
    struct comparison comparison = {
        .diff = diff, .per = request->per, .timed = true, .method = request->method};
    diff->confidence_pct = (int)lround(100 * (1 - request->method.false_alarm_rate));
    if (check_runs(&comparison, request, error) && compare(&comparison, request, error))
        return diff;
    diff_free(diff);
    return NULL;
}
