#include "lockprof/diff/side.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/index.h"
#include "lockprof/diff/holds.h"
#include "lockprof/profile/uncertainty.h"

#include <math.h>

enum {
    MOST_BINS = 16,
    CERTAIN_STALL_NS = 1000000000,
};

/* The state of reading one run into its side. */
struct reader {
    struct side *side;
    struct index *index;
    unsigned number;
    struct side_run *run;
    uint64_t *site_of; /* by stack: the loose hash of its site, or 0 if it is only a marker */
};

static uint64_t find_site(const struct profile *profile, const struct profile_stack *stack,
                          const struct place *frames)
{
    for (uint32_t depth = stack->depth; depth-- > 0;) {
        uint32_t frame = stack->frames[depth];
        if (!profile_frame_is_plumbing(profile, frame) &&
            profile_frame_at(profile, frame)->function[0] != '[')
            return frames[frame].loose;
    }
    return 0;
}

static void place_stacks(struct reader *reader)
{
    const struct profile *profile = reader->run->profile;
    struct place *frames = g_new(struct place, profile->frames->len);
    for (uint32_t i = 0; i < profile->frames->len; i++)
        frames[i] = place_of_name(profile_frame_at(profile, i)->function);
    reader->run->stacks = g_new0(struct place, profile->stacks->len);
    reader->site_of = g_new0(uint64_t, profile->stacks->len);
    for (uint32_t i = 0; i < profile->stacks->len; i++) {
        const struct profile_stack *stack = profile_stack_at(profile, i);
        struct place path = {0};
        for (uint32_t depth = 0; depth < stack->depth; depth++)
            place_append(&path, frames[stack->frames[depth]]);
        reader->run->stacks[i] = path;
        reader->site_of[i] = find_site(profile, stack, frames);
    }
    g_free(frames);
}

static uint32_t intern_lock(struct reader *reader, const struct profile_lock *lock)
{
    struct side *side = reader->side;
    struct index_search search = index_search(reader->index, lock->name, strlen(lock->name));
    for (uint32_t id; index_next(&search, &id);)
        if (side_lock_at(side, id)->kind == lock->kind &&
            strcmp(side_lock_at(side, id)->name, lock->name) == 0)
            return id;
    struct side_lock fresh = {.name = lock->name,
                              .kind = lock->kind,
                              .place = place_of_name(lock->name),
                              .runs = g_new0(struct measure, side->run_count)};
    g_array_append_val(side->locks, fresh);
    return index_add(&search);
}

/* Notes that the lock of `key` is used from its stack, and waited for. NULL if it is out of scope.
 */
static struct measure *note_use(struct reader *reader, const struct row_key *key, int64_t wait_ns)
{
    const struct profile_lock *source = profile_lock_at(reader->run->profile, key->lock);
    if (!scope_includes(&reader->side->scope, reader->run->profile, key))
        return NULL;
    uint32_t *id = &reader->run->lock_of[key->lock];
    if (*id == NO_LOCK)
        *id = intern_lock(reader, source);
    struct side_lock *lock = side_lock_at(reader->side, *id);
    uint64_t site = reader->site_of[key->stack];
    if (site) {
        users_add(&lock->sites, site);
        users_add(&lock->paths, reader->run->stacks[key->stack].loose);
        g_hash_table_add(reader->side->sites, GSIZE_TO_POINTER(site));
    }
    lock->votes[source->group] += (double)wait_ns + 1;
    lock->reasons[source->group] = source->reason;
    return &lock->runs[reader->number];
}

/* What the scope keeps of one lock's rows, as a lock would have it. */
struct kept {
    struct estimate metrics[METRIC_COUNT];
    bool is_part;
};

static void add_kept(struct reader *reader, uint32_t lock, struct kept *kept)
{
    const struct profile *profile = reader->run->profile;
    struct estimate *metrics = kept->metrics;
    uncertainty_adjust(profile, profile_lock_at(profile, lock), metrics,
                       !kept->is_part && !profile->filter[0]);
    metrics_move_to_group(metrics, GROUP_LOCK);
    double wait_ns = (double)metrics[METRIC_WAIT_NS].value,
           blame_ns = (double)metrics[METRIC_BLAME_NS].value;
    reader->run->blame_scale[lock] = kept->is_part && blame_ns > wait_ns ? wait_ns / blame_ns : 1;
    if (reader->run->lock_of[lock] == NO_LOCK)
        return;
    struct measure *measure =
        &side_lock_at(reader->side, reader->run->lock_of[lock])->runs[reader->number];
    measure->wait_ns = metrics[METRIC_WAIT_NS];
    measure->acquisitions = metrics[METRIC_ACQUISITIONS];
    measure->contentions = (double)metrics[METRIC_CONTENTIONS].value;
}

static void add_rows(struct reader *reader)
{
    const struct profile *profile = reader->run->profile;
    g_autofree struct kept *kept = g_new0(struct kept, profile->locks->len);
    for (uint32_t i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        bool in_scope =
            note_use(reader, &row->key, metric_in_any_group(row->metrics, METRIC_WAIT_NS));
        kept[row->key.lock].is_part |= !in_scope;
        if (in_scope)
            metrics_add_all(kept[row->key.lock].metrics, row->metrics);
    }
    reader->run->blame_scale = g_new(double, profile->locks->len);
    for (uint32_t lock = 0; lock < profile->locks->len; lock++)
        add_kept(reader, lock, &kept[lock]);
}

static void add_live_waits(struct reader *reader)
{
    const struct profile *profile = reader->run->profile;
    double stall_ns = CLAMP(reader->run->seconds * 1e9 / 4, STALL_NS, CERTAIN_STALL_NS);
    for (uint32_t i = 0; i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        struct measure *measure = note_use(reader, &wait->key, uncounted_wait_ns(profile, wait));
        if (!measure)
            continue;
        estimate_add(&measure->wait_ns, (struct estimate){uncounted_wait_ns(profile, wait), 0});
        if (wait->span.duration_ns >= stall_ns)
            measure->stalled_ns = MAX(measure->stalled_ns, wait->span.duration_ns);
    }
}

/* A timeline is made of samples, so its scatter already holds the sampling error. */
static void find_scatter(struct measure *measure, const double *series, unsigned bins,
                         const struct histogram *waits)
{
    double sampling = relative_variance(measure->wait_ns);
    struct scatter *scatter = &measure->scatter;
    if (scatter_of_series(series, bins, scatter)) {
        scatter->relative_variance = MAX(scatter->relative_variance, sampling);
    } else {
        *scatter = scatter_of_waits(waits, measure->contentions);
        scatter->relative_variance += sampling;
    }
}

static const double *series_of(const struct side_run *run, uint32_t lock)
{
    return run->timeline->bins ? run->timeline->locks[lock].wait_ns : NULL;
}

static void finish_measures(struct reader *reader)
{
    struct side_run *run = reader->run;
    run->timeline = timeline_new(run->profile, timeline_natural_bins(run->profile, MOST_BINS));
    for (uint32_t i = 0; i < run->profile->locks->len; i++) {
        if (run->lock_of[i] == NO_LOCK)
            continue;
        const struct profile_lock *lock = profile_lock_at(run->profile, i);
        struct measure *measure =
            &side_lock_at(reader->side, run->lock_of[i])->runs[reader->number];
        find_scatter(measure, series_of(run, i), run->timeline->bins, &lock->wait);
        measure->longest_ended_ns = lock->wait.longest_ns;
        measure->typical_hold = typical_hold_of(&lock->hold, measure->acquisitions);
    }
}

static struct measure sum_run(const struct side *side, unsigned number, const bool *members)
{
    const struct side_run *run = &side->runs[number];
    struct measure whole = {0};
    double whole_series[MOST_BINS] = {0}, whole_variance = 0;
    for (uint32_t i = 0; i < run->profile->locks->len; i++) {
        if (run->lock_of[i] == NO_LOCK || !members[run->lock_of[i]])
            continue;
        const struct measure *measure = &side_lock_at(side, run->lock_of[i])->runs[number];
        estimate_add(&whole.wait_ns, measure->wait_ns);
        estimate_add(&whole.acquisitions, measure->acquisitions);
        whole.contentions += measure->contentions;
        whole_variance += measure->scatter.relative_variance * pow(measure->wait_ns.value, 2);
        const double *series = series_of(run, i);
        for (unsigned bin = 0; series && bin < run->timeline->bins; bin++)
            whole_series[bin] += series[bin];
    }
    /* Locks may swing together, which the series shows, or have no series of their own. */
    find_scatter(&whole, whole_series, run->timeline->bins, NULL);
    double of_parts = relative_variance((struct estimate){whole.wait_ns.value, whole_variance});
    whole.scatter.relative_variance = MAX(whole.scatter.relative_variance, of_parts);
    return whole;
}

void side_sum_whole(struct side *side, const bool *members)
{
    for (unsigned number = 0; number < side->run_count; number++)
        side->whole.runs[number] = sum_run(side, number, members);
}

void side_init(struct side *side, const struct diff_run *runs, unsigned run_count,
               struct scope scope)
{
    *side = (struct side){.scope = scope,
                          .run_count = run_count,
                          .runs = g_new0(struct side_run, run_count),
                          .locks = g_array_new(FALSE, FALSE, sizeof(struct side_lock)),
                          .whole.runs = g_new0(struct measure, run_count),
                          .sites = g_hash_table_new(NULL, NULL)};
    struct index index = {0};
    for (unsigned number = 0; number < run_count; number++) {
        const struct profile *profile = runs[number].profile;
        struct side_run *run = &side->runs[number];
        run->profile = profile;
        run->seconds = profile_duration_ns(profile) / 1e9;
        run->work = runs[number].work;
        run->latency = runs[number].latency;
        run->lock_of = g_new(uint32_t, profile->locks->len);
        for (uint32_t i = 0; i < profile->locks->len; i++)
            run->lock_of[i] = NO_LOCK;

        struct reader reader = {.side = side, .index = &index, .number = number, .run = run};
        place_stacks(&reader);
        add_rows(&reader);
        add_live_waits(&reader);
        finish_measures(&reader);
        g_free(reader.site_of);
    }
    index_clear(&index);
}

void side_clear(struct side *side)
{
    for (unsigned i = 0; i < side->run_count; i++) {
        g_free(side->runs[i].lock_of);
        g_free(side->runs[i].stacks);
        g_free(side->runs[i].blame_scale);
        timeline_free(side->runs[i].timeline);
    }
    for (uint32_t i = 0; i < side->locks->len; i++)
        g_free(side_lock_at(side, i)->runs);
    g_free(side->runs);
    g_free(side->whole.runs);
    g_array_unref(side->locks);
    g_hash_table_unref(side->sites);
}
