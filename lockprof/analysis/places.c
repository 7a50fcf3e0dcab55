#include "lockprof/analysis/places.h"

#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/known_names.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/describe.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/order.h"

/* Each class is set against every stack, so lighter ones go by their behaviour alone. */
#define MOST_PLACES 128

/* A stack without its plumbing and the frames that start a thread: interned function names. */
struct path {
    const char **functions;
    unsigned depth;
    bool is_known;
    bool is_cut; /* its root is missing, or it runs code whose frames are not seen */
};

/* One thread was seen at one stack. */
struct visit {
    uint32_t thread, stack;
    uint32_t lock; /* that it waited for, or released or woke; else NO_LOCK */
    uint32_t is_blocked;
    double asleep_ns, ended_ns; /* its own sleep there, and others' that it ended */
    bool awaits_input;
    double observed_ns; /* the first again, as the observer saw it */
};

struct thread_use {
    double life_ns, running_ns, asleep_ns;
};

enum frame_role {
    NOT_ASKED,
    OWN,
    FOREIGN,
    INTERPRETING
};

struct survey {
    const struct profile *profile;
    struct path *paths;
    uint8_t *roles; /* enum frame_role, by frame */
    GArray *visits;
    struct index index;
    struct thread_use *uses;
    uint32_t *first_with_id; /* by thread: one that was renamed has several entries */
};

static enum frame_role role_of(struct survey *survey, uint32_t id)
{
    const struct profile_frame *frame = profile_frame_at(survey->profile, id);
    if (survey->roles[id])
        return survey->roles[id];
    bool is_foreign = known_name(KNOWN_THREAD_START, frame->function, "") ||
                      frame_is_marker(frame) || profile_frame_is_plumbing(survey->profile, id);
    bool interprets = known_name(KNOWN_INTERPRETER, frame->function, frame->module);
    return survey->roles[id] = interprets ? INTERPRETING : is_foreign ? FOREIGN : OWN;
}

static const struct path *path_of(struct survey *survey, uint32_t id)
{
    struct path *path = &survey->paths[id];
    const struct profile_stack *stack = profile_stack_at(survey->profile, id);
    if (path->is_known || stack->depth == 0)
        return path;
    *path = (struct path){g_new(const char *, stack->depth), .is_known = true,
                          .is_cut = frame_is_marker(stack_frame_at(survey->profile, id, 1))};
    for (uint32_t i = 0; i < stack->depth; i++) {
        enum frame_role role = role_of(survey, stack->frames[i]);
        if (role == INTERPRETING)
            *path = (struct path){path->functions, 0, true, true};
        else if (role == OWN)
            path->functions[path->depth++] =
                profile_frame_at(survey->profile, stack->frames[i])->function;
    }
    return path;
}

static unsigned in_common(const struct path *one, const struct path *other)
{
    unsigned count = 0, most = one->is_cut || other->is_cut ? 0 : MIN(one->depth, other->depth);
    while (count < most && one->functions[count] == other->functions[count])
        count++;
    return count;
}

static struct visit *visit_of(struct survey *survey, struct visit key)
{
    key.thread = survey->first_with_id[key.thread];
    return index_entry(&survey->index, survey->visits, &key, offsetof(struct visit, asleep_ns));
}

static struct thread_use *use_of(const struct survey *survey, uint32_t thread)
{
    return &survey->uses[survey->first_with_id[thread]];
}

static bool is_lock(const struct profile *profile, uint32_t lock)
{
    return profile_is_lock(profile, lock);
}

static bool is_sleep(const struct profile *profile, uint32_t lock)
{
    return lock != NO_LOCK && lock_kind_may_be_idle(profile_lock_at(profile, lock)->kind);
}

static void add_sleep(struct survey *survey, struct row_key key, double asleep_ns)
{
    visit_of(survey, (struct visit){key.thread, key.stack, key.lock, .is_blocked = true})
        ->asleep_ns += asleep_ns;
}

static void gather_visits(struct survey *survey)
{
    const struct profile *profile = survey->profile;
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        double asleep_ns = (double)metric_in_any_group(row->metrics, METRIC_WAIT_NS);
        double ended_ns = (double)metric_in_any_group(row->metrics, METRIC_BLAME_NS);
        if (asleep_ns > 0)
            add_sleep(survey, row->key, asleep_ns);
        if (ended_ns > 0 || asleep_ns == 0)
            visit_of(survey, (struct visit){row->key.thread, row->key.stack, .lock = row->key.lock})
                ->ended_ns += ended_ns;
        if (is_sleep(profile, row->key.lock))
            use_of(survey, row->key.thread)->asleep_ns += asleep_ns;
    }
    for (guint i = 0; i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        double asleep_ns = (double)MIN(wait->span.duration_ns, profile_duration_ns(profile));
        add_sleep(survey, wait->key, asleep_ns + 1);
        use_of(survey, wait->key.thread)->asleep_ns += asleep_ns;
    }
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        struct state_key key = time->key;
        double time_ns = (double)time->time_ns.value;
        use_of(survey, key.thread)->life_ns += time_ns;
        if (key.state == STATE_RUNNING || key.state == STATE_RUNNABLE)
            use_of(survey, key.thread)->running_ns += time_ns;
        if (!key.stack)
            continue;
        struct visit *visit =
            visit_of(survey, (struct visit){key.thread, key.stack, key.lock, .is_blocked = true});
        visit->observed_ns += time_ns;
        /* A holder that polls may be waiting for a reply, but not one that accepts. */
        visit->awaits_input |= key.state == STATE_IDLE &&
                               known_name(KNOWN_WORK_CALL, stack_leaf_name(profile, key.stack), "");
    }
}

#define visit_at(survey, i) (&g_array_index((survey)->visits, struct visit, i))

/* Without the observer, a thread that waits for input cannot be told from one that works. */
static bool is_busy(const struct survey *survey, uint32_t thread)
{
    struct thread_use use = survey->uses[thread];
    return use.life_ns > 0
               ? use.running_ns > BUSY_SHARE * use.life_ns
               : use.asleep_ns < (1 - BUSY_SHARE) * (double)profile_duration_ns(survey->profile);
}

enum relation {
    STRANGER,
    KIN,
    SLEEPER
};

static uint8_t *find_kin(struct survey *survey, uint32_t lock, struct place *place)
{
    const struct path *own = path_of(survey, place->stack);
    uint8_t *relations = scratch_new(uint8_t, survey->profile->threads->len);
    for (guint i = 0; i < survey->visits->len; i++) {
        const struct visit *visit = visit_at(survey, i);
        if (visit->lock == lock && visit->is_blocked)
            relations[visit->thread] = SLEEPER;
        else if (!relations[visit->thread] &&
                 in_common(own, path_of(survey, visit->stack)) >= KIN_FRAMES)
            relations[visit->thread] = KIN;
    }
    double span_ns = (double)MAX(profile_duration_ns(survey->profile), 1);
    for (guint thread = 1; thread < survey->profile->threads->len; thread++) {
        place->sleepers += relations[thread] == SLEEPER;
        place->kin += relations[thread] != STRANGER;
        if (relations[thread] == STRANGER)
            place->strangers_running += survey->uses[thread].running_ns / span_ns;
    }
    return relations;
}

static void study(struct survey *survey, uint32_t lock, struct place *place)
{
    const struct path *own = path_of(survey, place->stack);
    g_autofree uint8_t *relations = find_kin(survey, lock, place);
    g_autofree bool *is_junction = scratch_new(bool, own->depth + 1);
    place->depth = own->depth;
    place->is_only_wait = true;
    for (guint i = 0; i < survey->visits->len; i++) {
        const struct visit *visit = visit_at(survey, i);
        const struct path *other = path_of(survey, visit->stack);
        bool is_stranger = relations[visit->thread] == STRANGER;
        double ended_ns = visit->lock == lock && visit->thread ? visit->ended_ns : 0;
        place->by_stranger_ns += is_stranger ? ended_ns : 0;
        place->by_busy_stranger_ns += is_stranger && is_busy(survey, visit->thread) ? ended_ns : 0;
        place->from_deeper_ns += other->depth >= own->depth + TASK_FRAMES ? ended_ns : 0;
        unsigned common = in_common(own, other);
        if (is_stranger || common == 0 || (visit->lock == lock && visit->is_blocked))
            continue;
        place->junctions += common < own->depth && !is_junction[common];
        is_junction[common] = true;
        /* A thread may wait for a mutex anywhere, as when it starts. */
        bool is_wait =
            visit->is_blocked && (visit->lock == NO_LOCK || is_sleep(survey->profile, visit->lock));
        place->is_only_wait &= !is_wait;
        if (is_wait || ended_ns > 0)
            place->below = MAX(place->below, own->depth - common);
    }
}

struct weight {
    uint32_t lock, stack;
    double asleep_ns, stack_ns;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct weight *a = left, *b = right;
    return ORDER_OF(b->asleep_ns, a->asleep_ns) ?: ORDER_OF(a->lock, b->lock);
}

static double blocked_ns(const struct visit *visit)
{
    return MAX(visit->asleep_ns, visit->observed_ns);
}

/* A wait in progress may have only its call site for a stack, so depth counts too. */
static struct weight *weigh_classes(struct survey *survey, bool of_sleeps)
{
    guint count = survey->profile->locks->len;
    struct weight *weights = scratch_new(struct weight, count);
    for (guint i = 0; i < survey->visits->len; i++) {
        const struct visit *visit = visit_at(survey, i);
        if (visit->lock == NO_LOCK || !visit->is_blocked ||
            !(of_sleeps ? is_sleep : is_lock)(survey->profile, visit->lock))
            continue;
        struct weight *weight = &weights[visit->lock];
        double stack_ns = blocked_ns(visit) * (0.1 + path_of(survey, visit->stack)->depth);
        weight->lock = visit->lock;
        weight->asleep_ns += blocked_ns(visit);
        if (stack_ns > weight->stack_ns) {
            weight->stack_ns = stack_ns;
            weight->stack = visit->stack;
        }
    }
    qsort(weights, count, sizeof *weights, heaviest_first);
    return weights;
}

static struct survey survey_new(const struct profile *profile)
{
    struct survey survey = {profile,
                            scratch_new(struct path, profile->stacks->len),
                            scratch_new(uint8_t, profile->frames->len),
                            g_array_new(FALSE, TRUE, sizeof(struct visit)),
                            .uses = scratch_new(struct thread_use, profile->threads->len),
                            scratch_new(uint32_t, profile->threads->len)};
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->threads->len; i++) {
        void *id = GINT_TO_POINTER(profile_thread_at(profile, i)->tid);
        survey.first_with_id[i] = GPOINTER_TO_UINT(g_hash_table_lookup(by_id, id)) ?: i;
        if (id)
            g_hash_table_insert(by_id, id, GUINT_TO_POINTER(survey.first_with_id[i]));
    }
    gather_visits(&survey);
    return survey;
}

static void survey_clear(struct survey *survey)
{
    for (guint i = 0; i < survey->profile->stacks->len; i++)
        g_free((void *)survey->paths[i].functions);
    void *arrays[] = {survey->paths, survey->roles, survey->uses, survey->first_with_id};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
    g_array_unref(survey->visits);
    index_clear(&survey->index);
}

struct place *places_of(const struct profile *profile)
{
    struct survey survey = survey_new(profile);
    struct place *places = scratch_new(struct place, profile->locks->len);
    g_autofree struct weight *weights = weigh_classes(&survey, true);
    for (guint i = 0; i < profile->locks->len && weights[i].asleep_ns > 0; i++) {
        places[weights[i].lock].stack = weights[i].stack;
        if (i < MOST_PLACES)
            study(&survey, weights[i].lock, &places[weights[i].lock]);
    }
    survey_clear(&survey);
    return places;
}

/* An offset names a call and not its function, so the lock's and the sleep's differ. */
static bool is_unnamed_at_leaf(const struct path *path)
{
    return strstr(path->functions[path->depth - 1], "+0x");
}

static bool is_at_rest(const struct profile *profile, const struct visit *visit)
{
    return visit->is_blocked &&
           (visit->lock == NO_LOCK ? visit->awaits_input
                                   : profile_lock_at(profile, visit->lock)->group == GROUP_IDLE);
}

static bool is_gate(struct survey *survey, const struct weight *lock)
{
    const struct path *own = path_of(survey, lock->stack);
    struct place place = {.stack = lock->stack};
    g_autofree uint8_t *relations = find_kin(survey, lock->lock, &place);
    double resting_ns = 0, by_strangers_ns = 0,
           span_ns = (double)profile_duration_ns(survey->profile);
    for (guint i = 0; own->depth > 0 && i < survey->visits->len; i++) {
        const struct visit *visit = visit_at(survey, i);
        const struct path *other = path_of(survey, visit->stack);
        if (relations[visit->thread] == SLEEPER && is_at_rest(survey->profile, visit) &&
            in_common(own, other) + is_unnamed_at_leaf(own) >= own->depth &&
            other->depth < own->depth + TASK_FRAMES)
            resting_ns += blocked_ns(visit);
        if (relations[visit->thread] != SLEEPER && visit->thread && visit->lock == lock->lock)
            by_strangers_ns += visit->ended_ns;
    }
    /* Less than one thread is left to hold it, unless the one at rest does. */
    double awake_ns = place.sleepers * span_ns - lock->asleep_ns - resting_ns;
    return resting_ns > MOST * span_ns && resting_ns < (1 + SELDOM) * span_ns &&
           awake_ns < MOST * span_ns && by_strangers_ns < SELDOM * lock->asleep_ns;
}

bool *gates_to_rest(const struct profile *profile)
{
    bool *gates = scratch_new(bool, profile->locks->len);
    struct survey survey = survey_new(profile);
    g_autofree struct weight *weights = weigh_classes(&survey, false);
    double least_ns = MOST * (double)profile_duration_ns(profile);
    for (guint i = 0; i < MIN(profile->locks->len, MOST_PLACES) && weights[i].asleep_ns > least_ns;
         i++)
        gates[weights[i].lock] = is_gate(&survey, &weights[i]);
    survey_clear(&survey);
    return gates;
}
