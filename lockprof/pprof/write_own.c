/* What pprof has no place for. */
#include "lockprof/base/scratch.h"
#include "lockprof/pprof/own_fields.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/processes.h"

static Pb__Span span_message(struct span span)
{
    Pb__Span message = PB__SPAN__INIT;
    message.start_ns = span.start_ns;
    message.duration_ns = span.duration_ns;
    return message;
}

static int64_t *list_strings(struct writer *writer, const GPtrArray *strings)
{
    int64_t *indexes = g_new(int64_t, strings->len);
    for (guint i = 0; i < strings->len; i++)
        indexes[i] = writer_string(writer, strings->pdata[i]);
    return indexes;
}

static void write_run(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    g_autofree int64_t *commands = list_strings(writer, profile->commands);
    g_autofree int64_t *builds = list_strings(writer, profile->builds);
    g_autofree int64_t *notes = list_strings(writer, profile->notes);
    Pb__Coverage coverage = PB__COVERAGE__INIT;
    coverage.kinds = profile->coverage.kinds;
    coverage.metrics = profile->coverage.metrics;
    coverage.traits = profile->coverage.traits;
    Pb__Run run = PB__RUN__INIT;
    run.coverage = &coverage;
    run.gaps = profile->gaps;
    run.stall_threshold_ns = MAX(profile->stall_threshold_ns, 0);
    run.filter = writer_string(writer, profile->filter);
    run.left_out_wait_ns = profile->left_out.wait_ns;
    run.left_out_blame_ns = profile->left_out.blame_ns;
    run.sampler = writer_string(writer, profile->sampler);
    run.target_overhead_pct = profile->target_overhead_pct;
    run.has_intervals = profile->has_intervals;
    run.used_locks = profile->used_locks;
    run.command = commands;
    run.n_command = MIN(profile->commands->len, MAX_SENTENCES);
    run.build_id = builds;
    run.n_build_id = MIN(profile->builds->len, MAX_SENTENCES);
    run.note = notes;
    run.n_note = MIN(profile->notes->len, MAX_SENTENCES);
    run.cpu_ns = profile->cost.cpu_ns;
    run.budget_ns = profile->cost.budget_ns;
    run.overhead_ns = profile->cost.overhead_ns;
    run.fast_path_ns = profile->cost.fast_path_ns;
    run.samples = profile->cost.samples;
    run.overflowed_samples = profile->cost.overflowed_samples;
    g_autofree Pb__Process *processes = scratch_new(Pb__Process, profile->processes->len);
    g_autofree Pb__Process **listed = scratch_new(Pb__Process *, profile->processes->len);
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process_at(profile, i);
        pb__process__init(listed[i] = &processes[i]);
        processes[i].pid = process->pid;
        processes[i].name = writer_string(writer, process->name);
        processes[i].identity = process->identity;
        processes[i].start_ns = process->start_ns;
        processes[i].end_ns = process->end_ns;
    }
    run.process = listed;
    run.n_process = profile->processes->len;
    wire_put_message(writer->out, "run", &run.base);
}

static Pb__Histogram histogram_message(const struct histogram *histogram)
{
    Pb__Histogram message = PB__HISTOGRAM__INIT;
    message.longest_ns = histogram->longest_ns;
    message.lean = histogram->lean;
    for (unsigned i = 0; histogram->weights && i < HISTOGRAM_BUCKETS; i++) {
        if (!histogram->weights[i])
            continue;
        if (!message.weight) {
            message.first_bucket = i;
            message.weight = &histogram->weights[i];
        }
        message.n_weight = i + 1 - message.first_bucket;
    }
    return message;
}

static void write_lock(struct writer *writer, const struct profile_lock *lock)
{
    Pb__Histogram wait = histogram_message(&lock->wait), hold = histogram_message(&lock->hold);
    Pb__Lock message = PB__LOCK__INIT;
    message.name = writer_string(writer, lock->name);
    message.kind = lock->kind;
    message.callers = writer_locations(writer, lock->callers, writer->stack_ids);
    message.n_callers = writer->stack_ids->len;
    if (lock->group_is_fixed) {
        message.group_is_fixed = true;
        message.group = lock->group;
        message.reason = writer_string(writer, lock->reason);
    }
    message.left_out_wait_ns = lock->left_out.wait_ns;
    message.left_out_blame_ns = lock->left_out.blame_ns;
    message.instances = lock->instances;
    message.hottest_instance = lock->hottest_instance;
    message.hottest_wait_ns = lock->hottest_wait_ns;
    message.wait = &wait;
    message.hold = &hold;
    message.measured_blame_ns = lock->measured_blame_ns;
    message.samples = lock->samples;
    message.is_shared = lock->is_shared;
    double fitted[FITTED_METRICS], cancelled[FITTED_METRICS];
    message.fitted_variance = fitted;
    message.cancelled_variance = cancelled;
    for (size_t i = 0; i < FITTED_METRICS; i++) {
        fitted[i] = lock->fittings[i].variance;
        cancelled[i] = lock->fittings[i].cancelled;
        if (fitted[i] > 0)
            message.n_fitted_variance = message.n_cancelled_variance = i + 1;
    }
    message.dropped_stalls = lock->dropped_stalls;
    message.stalls_dropped_until_ns = lock->stalls_dropped_until_ns;
    message.has_exact = lock->has_exact;
    message.exact_contentions = lock->exact_contentions;
    message.exact_wait_ns = lock->exact_wait_ns;
    wire_put_message(writer->out, "lock", &message.base);
}

static void write_thread(struct writer *writer, const struct profile_thread *thread)
{
    Pb__Thread message = PB__THREAD__INIT;
    message.name = writer_string(writer, thread->name);
    message.tid = thread->tid;
    message.pid = thread->pid;
    wire_put_message(writer->out, "thread", &message.base);
}

static void write_label_set(struct writer *writer, const struct profile_labels *set)
{
    Pb__Label labels[MAX_LABELS], *pointers[MAX_LABELS];
    Pb__LabelSet message = PB__LABEL_SET__INIT;
    message.label = pointers;
    message.n_label = MIN(set->count, MAX_LABELS);
    for (size_t i = 0; i < message.n_label; i++) {
        pb__label__init(pointers[i] = &labels[i]);
        labels[i].key = writer_string(writer, set->pairs[i].key);
        labels[i].str = writer_string(writer, set->pairs[i].value);
    }
    wire_put_message(writer->out, "label_set", &message.base);
}

static void write_tick(struct writer *writer, const struct profile_tick *tick)
{
    Pb__Span span = span_message(tick->span);
    Pb__Tick message = PB__TICK__INIT;
    message.span = &span;
    message.budget_ns = tick->budget_ns;
    message.overhead_ns = tick->overhead_ns;
    message.multiplier = tick->multiplier;
    wire_put_message(writer->out, "tick", &message.base);
}

static void write_lock_tick(struct writer *writer, const struct profile_lock_tick *tick)
{
    Pb__Span span = span_message(tick->span);
    Pb__LockTick message = PB__LOCK_TICK__INIT;
    message.span = &span;
    message.lock = tick->lock;
    message.wait_ns = tick->wait_ns;
    message.rate_pct = tick->rate_pct;
    wire_put_message(writer->out, "lock_tick", &message.base);
}

static void write_waits(struct writer *writer, const char *field, const GArray *waits)
{
    g_autoptr(GArray) owner_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) site_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(waits, i);
        Pb__Span span = span_message(wait->span);
        Pb__Key key = writer_key(writer, &wait->key);
        Pb__Wait message = PB__WAIT__INIT;
        message.location_id = (uint64_t *)writer->stack_ids->data;
        message.n_location_id = writer->stack_ids->len;
        message.key = &key;
        message.span = &span;
        message.trace_id = writer_string(writer, wait->trace_id);
        message.owner = wait->owner;
        message.is_final = wait->is_final;
        message.is_in_standstill = wait->is_in_standstill;
        message.owner_site = writer_locations(writer, wait->owner_site, site_ids);
        message.n_owner_site = site_ids->len;
        message.owner_location_id = writer_locations(writer, wait->owner_stack, owner_ids);
        message.n_owner_location_id = owner_ids->len;
        message.owner_state = wait->owner_state;
        message.owner_call = writer_string(writer, wait->owner_call);
        wire_put_message(writer->out, field, &message.base);
    }
}

static Pb__Party party_message(struct writer *writer, const struct stall_party *party, GArray *ids)
{
    Pb__Party message = PB__PARTY__INIT;
    message.thread = party->thread;
    message.location_id = writer_locations(writer, party->stack, ids);
    message.n_location_id = ids->len;
    message.label_set = party->labels;
    message.pid = party->pid;
    message.trace_id = writer_string(writer, party->trace_id);
    return message;
}

static void write_stall(struct writer *writer, const struct profile_stall *stall)
{
    g_autoptr(GArray) victim_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) holder_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Pb__Span span = span_message(stall->span);
    Pb__Party victim = party_message(writer, &stall->victim, victim_ids);
    Pb__Party holder = party_message(writer, &stall->holder, holder_ids);
    Pb__Stall message = PB__STALL__INIT;
    message.span = &span;
    message.lock = stall->lock;
    message.waiters = stall->waiters;
    message.wait_ns = stall->wait_ns;
    message.victim = &victim;
    message.holder = &holder;
    uint32_t threads[STALL_LANES_KEPT];
    int32_t pids[STALL_LANES_KEPT];
    int64_t waits_ns[STALL_LANES_KEPT];
    size_t lanes = 0;
    for (; lanes < STALL_LANES_KEPT && stall->lanes[lanes].thread; lanes++) {
        threads[lanes] = stall->lanes[lanes].thread;
        pids[lanes] = stall->lanes[lanes].pid;
        waits_ns[lanes] = stall->lanes[lanes].wait_ns;
    }
    message.lane_thread = threads;
    message.lane_pid = pids;
    message.lane_wait_ns = waits_ns;
    message.n_lane_thread = message.n_lane_pid = message.n_lane_wait_ns = lanes;
    message.is_observed = stall->is_observed;
    message.state = stall->state;
    message.inner_location_id = writer_locations(writer, stall->inner_stack, writer->stack_ids);
    message.n_inner_location_id = writer->stack_ids->len;
    message.call = writer_string(writer, stall->call);
    message.file = writer_string(writer, stall->file);
    wire_put_message(writer->out, "stall", &message.base);
}

static void write_state_time(struct writer *writer, const struct state_time *time)
{
    Pb__StateTime message = PB__STATE_TIME__INIT;
    message.thread = time->key.thread;
    message.state = time->key.state;
    message.lock_plus_one = time->key.lock + 1;
    message.location_id = writer_locations(writer, time->key.stack, writer->stack_ids);
    message.n_location_id = writer->stack_ids->len;
    message.time_ns = time->time_ns.value;
    message.variance = time->time_ns.variance;
    wire_put_message(writer->out, "state_time", &message.base);
}

static void write_cause(struct writer *writer, const struct profile_cause *cause)
{
    Pb__CauseLink links[CAUSE_MAX_LINKS], *pointers[CAUSE_MAX_LINKS];
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t i = 0; i < cause->key.length; i++) {
        GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_ptr_array_add(stacks, ids);
        pb__cause_link__init(pointers[i] = &links[i]);
        links[i].lock = cause->key.links[i].lock;
        links[i].location_id = writer_locations(writer, cause->key.links[i].stack, ids);
        links[i].n_location_id = ids->len;
    }
    Pb__Cause message = PB__CAUSE__INIT;
    message.link = pointers;
    message.n_link = cause->key.length;
    message.state = cause->key.state;
    message.call = writer_string(writer, cause->key.call);
    message.file = writer_string(writer, cause->key.file);
    message.wait_ns = cause->wait_ns.value;
    message.variance = cause->wait_ns.variance;
    wire_put_message(writer->out, "cause", &message.base);
}

static void write_observation(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct observation *observation = profile->observation;
    Pb__Observer totals = PB__OBSERVER__INIT;
    totals.observed_ns = observation->totals.observed_ns;
    totals.capacity_ns = observation->totals.capacity_ns;
    totals.moments = observation->totals.moments;
    totals.cost_ns = observation->totals.cost_ns;
    totals.machine_ns = observation->totals.machine_ns;
    totals.unused_ns = observation->totals.unused_ns;
    if (totals.observed_ns)
        wire_put_message(writer->out, "observer", &totals.base);
    for (guint i = 0; i < observation->times->len; i++)
        write_state_time(writer, state_time_at(profile, i));
    for (guint i = 0; i < observation->causes->len; i++)
        write_cause(writer, profile_cause_at(profile, i));
}

void write_own_fields(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    write_run(writer);
    for (guint i = 0; i < profile->spans->len; i++) {
        Pb__Span span = span_message(g_array_index(profile->spans, struct span, i));
        wire_put_message(writer->out, "span", &span.base);
    }
    for (guint i = 0; i < profile->locks->len; i++)
        write_lock(writer, profile_lock_at(profile, i));
    for (guint i = 0; i < profile->threads->len; i++)
        write_thread(writer, profile_thread_at(profile, i));
    for (guint i = 0; i < profile->labels->len; i++)
        write_label_set(writer, profile_labels_at(profile, i));
    for (guint i = 0; i < profile->ticks->len; i++)
        write_tick(writer, &g_array_index(profile->ticks, struct profile_tick, i));
    for (guint i = 0; i < profile->lock_ticks->len; i++)
        write_lock_tick(writer, &g_array_index(profile->lock_ticks, struct profile_lock_tick, i));
    write_waits(writer, "exemplar", profile->exemplars);
    write_waits(writer, "live_wait", profile->live_waits);
    for (guint i = 0; i < profile->stalls->len; i++)
        write_stall(writer, profile_stall_at(profile, i));
    write_observation(writer);
}
