#include "lockprof/pprof/own_fields.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/processes.h"
#include "lockprof/profile/single_waits.h"

static uint32_t reader_state(uint32_t stored)
{
    return stored < THREAD_STATE_COUNT ? stored : STATE_UNEXPLAINED;
}

static int64_t amount(int64_t value)
{
    return MAX(value, 0);
}

static struct span span_of(const Pb__Span *span)
{
    if (!span)
        return (struct span){0};
    int64_t start_ns = amount(span->start_ns);
    return (struct span){start_ns, MIN(amount(span->duration_ns), INT64_MAX - start_ns)};
}

static uint32_t reader_look_up(struct reader *reader, const GArray *table, uint32_t position)
{
    if (position >= table->len)
        return input_damaged(reader->input, "a lock, thread or label is missing");
    return g_array_index(table, uint32_t, position);
}

bool read_own_key(struct reader *reader, const Pb__Key *message, struct row_key *key)
{
    if (!message || message->mode >= LOCK_MODE_COUNT)
        return input_damaged(reader->input, "a sample has no valid key");
    key->lock = reader_look_up(reader, reader->locks, message->lock);
    key->thread = reader_look_up(reader, reader->threads, message->thread);
    key->labels = reader_look_up(reader, reader->label_sets, message->label_set);
    key->acquired_at = reader_stack(reader, message->acquired_at, message->n_acquired_at);
    key->mode = (uint16_t)message->mode;
    key->traits = message->traits & EVERY_TRAIT;
    return !reader->input->failed;
}

static struct coverage coverage_of(const Pb__Coverage *stored)
{
    if (!stored)
        return COVERAGE_LOCK_CALLS;
    return coverage_of_both(COVERAGE_ALL,
                            (struct coverage){stored->kinds, stored->metrics, stored->traits});
}

static bool read_run(struct reader *reader, const void *message)
{
    const Pb__Run *run = message;
    struct profile *profile = reader->profile;
    profile->sampler = profile_intern_string(profile, reader_string(reader, run->sampler));
    profile->target_overhead_pct = sane_amount(run->target_overhead_pct);
    profile->has_intervals = run->has_intervals;
    profile->used_locks = run->used_locks;
    profile->coverage = coverage_of(run->coverage);
    profile->gaps = run->gaps;
    profile->stall_threshold_ns = amount(run->stall_threshold_ns);
    profile->filter = profile_intern_string(profile, reader_string(reader, run->filter));
    profile->left_out =
        (struct left_out){amount(run->left_out_wait_ns), amount(run->left_out_blame_ns)};
    profile->cost = (struct profile_cost){
        amount(run->cpu_ns),       amount(run->budget_ns), amount(run->overhead_ns),
        amount(run->fast_path_ns), amount(run->samples),   amount(run->overflowed_samples)};
    for (size_t i = 0; i < MIN(run->n_command, MAX_SENTENCES); i++)
        profile_add_command(profile, reader_string(reader, run->command[i]));
    for (size_t i = 0; i < MIN(run->n_process, MOST_PROCESSES); i++) {
        const Pb__Process *process = run->process[i];
        profile_add_process(profile, (struct profile_process){
                                         process->pid, reader_string(reader, process->name),
                                         process->identity, process->start_ns, process->end_ns});
    }
    for (size_t i = 0; i < MIN(run->n_build_id, MAX_SENTENCES); i++)
        profile_add_build(profile, reader_string(reader, run->build_id[i]));
    for (size_t i = 0; i < MIN(run->n_note, MAX_SENTENCES); i++)
        profile_add_stored_note(profile, reader_string(reader, run->note[i]));
    return true;
}

static bool read_span(struct reader *reader, const void *message)
{
    const GArray *spans = reader->profile->spans;
    struct span span = span_of(message);
    if (spans->len && span.start_ns < g_array_index(spans, struct span, spans->len - 1).start_ns)
        return input_damaged(reader->input, "its spans are out of order");
    profile_add_span(reader->profile, span);
    return true;
}

static bool read_histogram(struct reader *reader, const Pb__Histogram *message,
                           struct histogram *histogram)
{
    if (!message)
        return true;
    if (message->first_bucket + message->n_weight > HISTOGRAM_BUCKETS)
        return input_damaged(reader->input, "a histogram has too many buckets");
    for (unsigned i = 0; i < message->n_weight; i++)
        histogram_add(histogram, message->first_bucket + i, amount(message->weight[i]));
    histogram->longest_ns = amount(message->longest_ns);
    histogram->lean = histogram_sane_lean(message->lean);
    return input_spend(reader->input, histogram->weights ? HISTOGRAM_BUCKETS : 0, sizeof(int64_t));
}

static bool read_lock(struct reader *reader, const void *message)
{
    const Pb__Lock *stored = message;
    enum lock_kind kind = stored->kind < LOCK_KIND_COUNT ? stored->kind : LOCK_UNKNOWN;
    uint32_t id = profile_intern_sleep(reader->profile, reader_string(reader, stored->name), kind,
                                       reader_stack(reader, stored->callers, stored->n_callers));
    g_array_append_val(reader->locks, id);
    struct profile_lock *lock = profile_lock_at(reader->profile, id);
    if (stored->group_is_fixed && stored->group < GROUP_COUNT) {
        lock->group_is_fixed = true;
        lock->group = stored->group;
        lock->reason =
            profile_intern_string(reader->profile, reader_string(reader, stored->reason));
    }
    lock->left_out =
        (struct left_out){amount(stored->left_out_wait_ns), amount(stored->left_out_blame_ns)};
    lock->instances = amount(stored->instances);
    lock->hottest_instance = stored->hottest_instance;
    lock->hottest_wait_ns = amount(stored->hottest_wait_ns);
    lock->measured_blame_ns = amount(stored->measured_blame_ns);
    lock->samples = amount(stored->samples);
    lock->is_shared = stored->is_shared;
    size_t fitted = MIN(stored->n_fitted_variance, stored->n_cancelled_variance);
    for (size_t i = 0; i < fitted && i < FITTED_METRICS; i++)
        lock->fittings[i] = (struct fitting){sane_amount(stored->fitted_variance[i]),
                                             sane_amount(stored->cancelled_variance[i])};
    lock->dropped_stalls = amount(stored->dropped_stalls);
    lock->stalls_dropped_until_ns = amount(stored->stalls_dropped_until_ns);
    lock->has_exact = stored->has_exact;
    lock->exact_contentions = amount(stored->exact_contentions);
    lock->exact_wait_ns = amount(stored->exact_wait_ns);
    return read_histogram(reader, stored->wait, &lock->wait) &&
           read_histogram(reader, stored->hold, &lock->hold);
}

static bool read_thread(struct reader *reader, const void *message)
{
    const Pb__Thread *thread = message;
    uint32_t id = profile_intern_thread_of(reader->profile, reader_string(reader, thread->name),
                                           thread->tid, thread->pid);
    g_array_append_val(reader->threads, id);
    return true;
}

static bool read_label_set(struct reader *reader, const void *message)
{
    const Pb__LabelSet *set = message;
    struct profile_label pairs[MAX_LABELS];
    if (set->n_label > MAX_LABELS)
        return input_fail(reader->input, "a set has more than the limit of %d labels", MAX_LABELS);
    for (size_t i = 0; i < set->n_label; i++)
        pairs[i] = (struct profile_label){reader_string(reader, set->label[i]->key),
                                          reader_string(reader, set->label[i]->str)};
    uint32_t id = profile_intern_labels(reader->profile, pairs, (uint32_t)set->n_label);
    g_array_append_val(reader->label_sets, id);
    return input_spend(reader->input, set->n_label, sizeof *pairs);
}

static bool read_tick(struct reader *reader, const void *message)
{
    const Pb__Tick *stored = message;
    struct profile_tick tick = {span_of(stored->span), amount(stored->budget_ns),
                                amount(stored->overhead_ns), sane_amount(stored->multiplier)};
    g_array_append_val(reader->profile->ticks, tick);
    return true;
}

static bool read_lock_tick(struct reader *reader, const void *message)
{
    const Pb__LockTick *stored = message;
    struct profile_lock_tick tick = {span_of(stored->span),
                                     reader_look_up(reader, reader->locks, stored->lock),
                                     amount(stored->wait_ns), sane_amount(stored->rate_pct)};
    g_array_append_val(reader->profile->lock_ticks, tick);
    return true;
}

static bool read_wait(struct reader *reader, const Pb__Wait *stored, GArray *waits)
{
    struct profile_wait wait = {
        .key.stack = reader_stack(reader, stored->location_id, stored->n_location_id),
        .span = span_of(stored->span),
        .trace_id = reader_string(reader, stored->trace_id),
        .owner = reader_look_up(reader, reader->threads, stored->owner),
        .owner_site = reader_stack(reader, stored->owner_site, stored->n_owner_site),
        .is_final = stored->is_final,
        .is_in_standstill = stored->is_in_standstill,
        .owner_stack = reader_stack(reader, stored->owner_location_id, stored->n_owner_location_id),
        .owner_state = reader_state(stored->owner_state),
        .owner_call = reader_string(reader, stored->owner_call),
    };
    if (!read_own_key(reader, stored->key, &wait.key))
        return false;
    g_array_append_val(waits, wait);
    return true;
}

static bool read_exemplar(struct reader *reader, const void *message)
{
    return read_wait(reader, message, reader->profile->exemplars);
}

static bool read_live_wait(struct reader *reader, const void *message)
{
    return read_wait(reader, message, reader->profile->live_waits);
}

static struct stall_party party_of(struct reader *reader, const Pb__Party *stored)
{
    return (struct stall_party){
        reader_look_up(reader, reader->threads, stored->thread),
        reader_stack(reader, stored->location_id, stored->n_location_id),
        reader_look_up(reader, reader->label_sets, stored->label_set), stored->pid,
        profile_intern_string(reader->profile, reader_string(reader, stored->trace_id))};
}

static bool read_stall(struct reader *reader, const void *message)
{
    const Pb__Stall *stored = message;
    if (!stored->victim || !stored->holder)
        return input_damaged(reader->input, "a stall lacks one of its sides");
    struct profile_stall stall = {
        .span = span_of(stored->span),
        .lock = reader_look_up(reader, reader->locks, stored->lock),
        .waiters = stored->waiters,
        .wait_ns = amount(stored->wait_ns),
        .victim = party_of(reader, stored->victim),
        .holder = party_of(reader, stored->holder),
        .is_observed = stored->is_observed,
        .state = reader_state(stored->state),
        .inner_stack = reader_stack(reader, stored->inner_location_id, stored->n_inner_location_id),
        .call = profile_intern_string(reader->profile, reader_string(reader, stored->call)),
        .file = profile_intern_string(reader->profile, reader_string(reader, stored->file)),
    };
    size_t lanes = MIN(stored->n_lane_thread, MIN(stored->n_lane_pid, stored->n_lane_wait_ns));
    for (size_t i = 0; i < lanes && i < STALL_LANES_KEPT; i++)
        stall.lanes[i] = (struct stall_lane){
            reader_look_up(reader, reader->threads, stored->lane_thread[i]), stored->lane_pid[i],
            CLAMP(stored->lane_wait_ns[i], 0, stall.span.duration_ns)};
    if (!reader->input->failed)
        g_array_append_val(reader->profile->stalls, stall);
    return !reader->input->failed;
}

static struct estimate sane_estimate(int64_t value, double variance)
{
    return (struct estimate){MAX(value, 0), sane_amount(variance)};
}

static bool read_totals(struct reader *reader, const void *message)
{
    const Pb__Observer *stored = message;
    profile_add_observer_totals(
        reader->profile,
        (struct observer_totals){amount(stored->observed_ns), amount(stored->capacity_ns),
                                 amount(stored->moments), amount(stored->cost_ns),
                                 amount(stored->machine_ns), amount(stored->unused_ns)});
    return true;
}

static bool read_state_time(struct reader *reader, const void *message)
{
    const Pb__StateTime *stored = message;
    struct state_key key = {reader_look_up(reader, reader->threads, stored->thread),
                            reader_state(stored->state), NO_LOCK,
                            reader_stack(reader, stored->location_id, stored->n_location_id)};
    if (stored->lock_plus_one)
        key.lock = reader_look_up(reader, reader->locks, stored->lock_plus_one - 1);
    profile_add_state_time(reader->profile, key, sane_estimate(stored->time_ns, stored->variance));
    return true;
}

static bool read_cause(struct reader *reader, const void *message)
{
    const Pb__Cause *stored = message;
    if (stored->n_link < 1 || stored->n_link > CAUSE_MAX_LINKS)
        return input_damaged(reader->input, "a cause has no locks, or too many");
    struct cause_key key = {.length = (uint32_t)stored->n_link,
                            .state = reader_state(stored->state),
                            .call = reader_string(reader, stored->call),
                            .file = reader_string(reader, stored->file)};
    for (uint32_t i = 0; i < key.length; i++) {
        const Pb__CauseLink *link = stored->link[i];
        key.links[i].lock = reader_look_up(reader, reader->locks, link->lock);
        key.links[i].stack = reader_stack(reader, link->location_id, link->n_location_id);
    }
    profile_add_cause(reader->profile, &key, sane_estimate(stored->wait_ns, stored->variance));
    return true;
}

static bool read_observation(struct reader *reader)
{
    return reader_each(reader, "observer", 0, read_totals) &&
           reader_each(reader, "state_time", 3 * sizeof(struct state_time), read_state_time) &&
           reader_each(reader, "cause", 3 * sizeof(struct profile_cause), read_cause);
}

bool read_own_fields(struct reader *reader)
{
    /* A table doubles as it grows, and has an index besides. */
    static const struct {
        const char *name;
        size_t bytes_each;
        bool (*read)(struct reader *reader, const void *message);
    } fields[] = {
        {"run", 0, read_run},
        {"span", 2 * sizeof(struct span), read_span},
        {"lock", 3 * sizeof(struct profile_lock), read_lock},
        {"thread", 4 * sizeof(struct profile_thread), read_thread},
        {"label_set", 6 * sizeof(struct profile_labels), read_label_set},
        {"tick", 2 * sizeof(struct profile_tick), read_tick},
        {"lock_tick", 2 * sizeof(struct profile_lock_tick), read_lock_tick},
        {"exemplar", 2 * sizeof(struct profile_wait), read_exemplar},
        {"live_wait", 2 * sizeof(struct profile_wait), read_live_wait},
        {"stall", 2 * sizeof(struct profile_stall), read_stall},
    };
    if (wire_find(reader->wire, "run").count != 1)
        return input_damaged(reader->input, "it does not describe one run");
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (!reader_each(reader, fields[i].name, fields[i].bytes_each, fields[i].read))
            return false;
    profile_sort_waits(reader->profile);
    return read_observation(reader);
}
