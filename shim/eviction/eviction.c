#include "shim/eviction/eviction.h"

#include "shim/eviction/round.h"
#include "shim/runtime/clock.h"

ROOM_FOR(round_room, struct round);

#define MILLISECOND_NS UINT64_C(1000000)

/* A step delays one thread of the host by about this. An idle host takes few steps, so longer ones.
 */
#define STEP_NS 100000
#define URGENT_STEP_NS 300000
#define IDLE_STEP_NS MILLISECOND_NS
#define IDLE_AFTER_NS (20 * MILLISECOND_NS)
#define BETWEEN_STEPS_NS MILLISECOND_NS
#define ITEMS_BETWEEN_CLOCKS 64

/* Far longer than own work lasts, unless it is preempted. Readers get their turn meanwhile, too. */
#define GRACE_NS (100 * MILLISECOND_NS)

/* While no table is nearly full, rounds are no closer than this. */
#define LEISURE_NS (1000 * MILLISECOND_NS)

void (*eviction_visit_classes_in_use)(void (*keep)(uint16_t class));

static bool begin_epoch(uint32_t at)
{
    (void)at;
    __atomic_fetch_add(&process->epoch, 1, __ATOMIC_SEQ_CST);
    return false;
}

/* A new epoch makes the threads that found no room ask again. */
static bool finish(uint32_t at)
{
    tables_rebase();
    return begin_epoch(at);
}

/* NULL is a pause of GRACE_NS. */
static bool (*const stages[])(uint32_t at) = {
    rank_row,
    keep_what_is_in_use,
    keep_named_lock,
    keep_unpressed_lock,
    choose_heavy_row,
    choose_hot_row,
    fold_row,
    fold_lock,
    condemn_name,
    begin_epoch,
    NULL,
    begin_epoch,
    keep_what_is_in_use,
    keep_names_of_row,
    settle_lock,
    forget_freed_class,
    free_record,
    finish,
    NULL,
};

#define STAGES (sizeof stages / sizeof *stages)

static void work_until(uint64_t deadline_ns)
{
    struct round *round = this_round;
    for (uint32_t items = 1; stages[round->stage]; items++) {
        if (!stages[round->stage](round->cursor++)) {
            round->stage++;
            round->cursor = 0;
        }
        if (items % ITEMS_BETWEEN_CLOCKS == 0 && clock_now_ns() > deadline_ns) {
            store_relaxed(round->resumes_ns, deadline_ns + BETWEEN_STEPS_NS);
            return;
        }
    }
    round->stage = (round->stage + 1) % STAGES;
    store_relaxed(round->resumes_ns, clock_now_ns() + GRACE_NS);
}

static bool is_under_way(void)
{
    return load_relaxed(this_round->stage) || load_relaxed(this_round->cursor);
}

static void step(uint64_t now_ns, uint32_t length_ns)
{
    struct round *round = this_round;
    store_relaxed(round->stepped_ns, now_ns);
    if (is_under_way() || find_pressed_tables())
        work_until(now_ns + length_ns);
    else
        tables_rebase();
}

static bool is_due(uint64_t now_ns)
{
    return now_ns >= load_relaxed(this_round->resumes_ns) &&
           (is_under_way() || tables_pressure() >= PRESSURE_HIGH ||
            now_ns >= load_relaxed(this_round->stepped_ns) + LEISURE_NS);
}

/* Pressure lasts until the end of a round. */
uint32_t eviction_step_ns(uint64_t now_ns)
{
    uint32_t age_s = (uint32_t)(elapsed_ns(process->started_ns, now_ns) / 1000000000);
    if (load_relaxed(process->age_s) != age_s)
        store_relaxed(process->age_s, age_s);
    if (likely(tables_pressure() == PRESSURE_NONE) || !is_due(now_ns) ||
        !try_claim(&process->steering_claim))
        return 0;
    bool is_idle = is_under_way() && elapsed_ns(this_round->resumes_ns, now_ns) > IDLE_AFTER_NS;
    uint32_t length_ns = is_idle                              ? IDLE_STEP_NS
                         : tables_pressure() == PRESSURE_FULL ? URGENT_STEP_NS
                                                              : STEP_NS;
    if (is_due(now_ns))
        step(now_ns, length_ns);
    end_claim(&process->steering_claim);
    /* Any more than this was a preemption. */
    uint64_t spent_ns = elapsed_ns(now_ns, clock_now_ns());
    return spent_ns < 2 * (uint64_t)length_ns ? (uint32_t)spent_ns : length_ns;
}
