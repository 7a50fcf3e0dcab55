#include "shim/recording/stall_log.h"

#include "shim/identity/classes.h"
#include "shim/runtime/clock.h"

#include <string.h>

/* Most long sleeps are idleness, which only the command can tell. So they have room apart. */
#define ROOM_FOR_SLEEPS 160
#define ROOM_FOR_LOCKS (SEGMENT_STALLS - 1 - ROOM_FOR_SLEEPS)

/* Of the stalls of a class that must give one up, the longest quarter stay, up to this many. */
#define LONGEST_KEPT 16
#define KEPT_ONE_IN 4

#define LOCK_SPACING_NS 10000000
#define SLEEP_SPACING_NS 100000000
#define BURST 64

#define CLAIM_TRIES 20000

struct stall_log {
    uint32_t claim; /* guards the rest */
    uint32_t serial;
    uint32_t used[2]; /* by locks, and by sleeps */
    struct logged_stall stalls[SEGMENT_STALLS];
    uint16_t counts[SEGMENT_LOCKS];
};

static ROOM_FOR(room, struct stall_log);
#define state ((struct stall_log *)room.start)

static uint64_t spacing_ns(uint16_t class)
{
    return lock_kind_may_be_idle(class_at(class)->kind) ? SLEEP_SPACING_NS : LOCK_SPACING_NS;
}

bool stall_log_admits(uint16_t class, uint64_t now_ns)
{
    return load_relaxed(class_at(class)->stalls_paid_ns) < now_ns + BURST * spacing_ns(class);
}

static uint64_t age_of_segment_ns(void)
{
    return elapsed_ns(shim.segment->header.start_monotonic_ns, clock_monotonic_ns());
}

void stall_log_count_dropped(uint16_t class, uint64_t ago_ns)
{
    struct segment_lock *lock = &shim.segment->locks[class];
    add_relaxed(lock->dropped_stalls, 1);
    raise_to(&lock->stalls_dropped_until_ns, elapsed_ns(ago_ns, age_of_segment_ns()));
}

struct logged_stall *stall_log_at(uint16_t place)
{
    return &state->stalls[place % SEGMENT_STALLS];
}

bool stall_log_claim(void)
{
    for (int tries = 0; tries < CLAIM_TRIES; tries++)
        if (try_claim(&state->claim))
            return true;
    return false;
}

void stall_log_end_claim(void)
{
    end_claim(&state->claim);
}

/* Those among which one must go. */
struct candidates {
    bool is_of_sleep;
    uint32_t count;
    int32_t class; /* -1 for any */
};

static bool is_among(const struct logged_stall *stall, struct candidates candidates)
{
    return stall->key && stall->is_of_sleep == candidates.is_of_sleep &&
           (candidates.class < 0 || stall->class == candidates.class);
}

static struct candidates find_candidates(bool is_of_sleep)
{
    struct candidates all = {is_of_sleep, state->used[is_of_sleep], -1},
                      most = {is_of_sleep, 0, -1};
    for (const struct logged_stall *stall = state->stalls; stall < state->stalls + SEGMENT_STALLS;
         stall++)
        if (is_among(stall, all) && state->counts[stall->class] > most.count)
            most = (struct candidates){is_of_sleep, state->counts[stall->class], stall->class};
    return most.count >= KEPT_ONE_IN ? most : all;
}

static uint64_t least_length_kept_ns(struct candidates candidates)
{
    uint64_t longest_ns[LONGEST_KEPT] = {0};
    for (const struct logged_stall *stall = state->stalls; stall < state->stalls + SEGMENT_STALLS;
         stall++) {
        uint64_t length_ns = is_among(stall, candidates) ? stall->length_ns : 0;
        for (int i = 0; length_ns > longest_ns[LONGEST_KEPT - 1] && i < LONGEST_KEPT; i++) {
            uint64_t other_ns = longest_ns[i];
            longest_ns[i] = length_ns > other_ns ? length_ns : other_ns;
            length_ns = length_ns > other_ns ? other_ns : length_ns;
        }
    }
    uint32_t kept = candidates.count / KEPT_ONE_IN;
    return longest_ns[kept < LONGEST_KEPT ? kept : LONGEST_KEPT - 1];
}

static uint16_t drop_one(bool is_of_sleep, uint64_t now_ns)
{
    struct candidates candidates = find_candidates(is_of_sleep);
    uint64_t most_ns = least_length_kept_ns(candidates);
    struct logged_stall *oldest = NULL;
    for (struct logged_stall *stall = state->stalls; stall < state->stalls + SEGMENT_STALLS;
         stall++)
        if (is_among(stall, candidates) && stall->length_ns <= most_ns &&
            (!oldest || stall->ended_ns < oldest->ended_ns))
            oldest = stall;
    if (!oldest)
        return 0;
    state->counts[oldest->class]--;
    state->used[is_of_sleep]--;
    if (oldest->has_victim)
        stall_log_count_dropped(oldest->class, elapsed_ns(oldest->ended_ns, now_ns));
    return (uint16_t)(oldest - state->stalls);
}

uint16_t stall_log_add(const struct logged_stall *stall)
{
    bool has_room =
        state->used[stall->is_of_sleep] < (stall->is_of_sleep ? ROOM_FOR_SLEEPS : ROOM_FOR_LOCKS);
    uint16_t place = has_room ? (uint16_t)table_append(TABLE_STALLS, 1, FILL_ALL) : 0;
    if (!place && !(place = drop_one(stall->is_of_sleep, stall->ended_ns)))
        return 0;
    state->stalls[place] = *stall;
    state->counts[stall->class]++;
    state->used[stall->is_of_sleep]++;
    uint64_t *paid_ns = &class_at(stall->class)->stalls_paid_ns;
    store_relaxed(*paid_ns, (*paid_ns > stall->ended_ns ? *paid_ns : stall->ended_ns) +
                                spacing_ns(stall->class));

    struct segment_stall *record = stall_log_open(place);
    memset(&record->serial, 0, sizeof *record - offsetof(struct segment_stall, serial));
    record->serial = ++state->serial;
    record->lock = stall->class;
    record->ended_ns = elapsed_ns(elapsed_ns(stall->ended_ns, clock_now_ns()), age_of_segment_ns());
    record->length_ns = stall->length_ns;
    raise_to(&shim.segment->header.last_active_ns, record->ended_ns);
    return place;
}

struct segment_stall *stall_log_open(uint16_t place)
{
    struct segment_stall *record = &shim.segment->stalls[place];
    __atomic_fetch_or(&record->sequence, 1, __ATOMIC_ACQ_REL);
    return record;
}

void stall_log_close(uint16_t place)
{
    __atomic_fetch_add(&shim.segment->stalls[place].sequence, 1, __ATOMIC_RELEASE);
}
