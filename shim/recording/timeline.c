#include "shim/recording/timeline.h"

#include "shim/identity/classes.h"

#define FIRST_INTERVAL_NS UINT64_C(40000000)

struct timeline {
    uint32_t tick_count;
    uint64_t next_tick_ns;
    uint16_t classes[SEGMENT_SERIES]; /* of each series; 0 where there is none */
};

static ROOM_FOR(room, struct timeline);
#define state ((struct timeline *)room.start)

void timeline_add_lock(uint16_t class)
{
    uint16_t none = 0, series = class ? (uint16_t)table_append(TABLE_SERIES, 1, FILL_ALL) : 0;
    if (series && __atomic_compare_exchange_n(&class_at(class)->series, &none, series, false,
                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        store_relaxed(shim.segment->locks[class].series, series);
        store_relaxed(state->classes[series], class);
    } else if (series) {
        table_release(TABLE_SERIES, series);
    }
}

void timeline_drop_series(uint16_t series)
{
    store_relaxed(state->classes[series], 0);
}

static double wait_so_far_ns(const struct segment_lock *lock)
{
    return lock->uncounted_samples ? lock->wait_ns : (double)lock->counted_wait_ns;
}

/* Totals are running ones, so dropping a tick only joins its interval to the next. */
static void drop_every_other_tick(void)
{
    struct segment *segment = shim.segment;
    for (int kept = 0; kept < SEGMENT_TICKS / 2; kept++)
        segment->ticks[kept] = segment->ticks[2 * kept + 1];
    for (int i = 1; i < SEGMENT_SERIES; i++) {
        if (!load_relaxed(state->classes[i]))
            continue;
        for (int kept = 0; kept < SEGMENT_TICKS / 2; kept++) {
            segment->series[i].wait_ns[kept] = segment->series[i].wait_ns[2 * kept + 1];
            segment->series[i].rate[kept] = segment->series[i].rate[2 * kept + 1];
        }
    }
    state->tick_count = SEGMENT_TICKS / 2;
}

static void add_tick(uint64_t since_start_ns)
{
    struct segment *segment = shim.segment;
    uint32_t tick = state->tick_count++;
    segment->ticks[tick] =
        (struct segment_tick){since_start_ns, segment->header.cost, segment->header.multiplier};
    for (int i = 1; i < SEGMENT_SERIES; i++) {
        uint16_t class = load_relaxed(state->classes[i]);
        if (class) {
            segment->series[i].wait_ns[tick] = wait_so_far_ns(&segment->locks[class]);
            segment->series[i].rate[tick] = segment->locks[class].rate;
        }
    }
}

void timeline_advance(uint64_t since_start_ns)
{
    if (since_start_ns < state->next_tick_ns)
        return;
    struct segment_header *header = &shim.segment->header;
    __atomic_fetch_add(&header->timeline_sequence, 1, __ATOMIC_ACQ_REL);
    if (state->tick_count == SEGMENT_TICKS)
        drop_every_other_tick();
    add_tick(since_start_ns);
    header->tick_count = state->tick_count;
    __atomic_fetch_add(&header->timeline_sequence, 1, __ATOMIC_RELEASE);

    /* Ticks stay evenly spread, at about the run's length over the table's. */
    uint64_t interval_ns = FIRST_INTERVAL_NS;
    while (interval_ns * SEGMENT_TICKS < since_start_ns)
        interval_ns *= 2;
    state->next_tick_ns = since_start_ns + interval_ns;
}
