#include "shim/runtime/countdowns.h"

#include "shim/runtime/process.h"

#define STREAMS (THREAD_SLOTS * 2)

/* A gap that has lasted this long was drawn for a busier time. */
#define STALE_NS 20000000

/* With less, a gap might not fit its countdown. */
#define LEAST_SLOWED_PROBABILITY 1e-7

static int32_t *countdown_at(unsigned stream)
{
    return &self.slots[stream / 2].countdowns[stream % 2];
}

static void draw(unsigned stream, uint32_t remaining, uint64_t now_ns)
{
    *countdown_at(stream) = (int32_t)lockprof_sampler_next_gap(&shim.sampler, &self.streams[stream],
                                                               remaining, now_ns, &self.random);
}

/* Gaps have no memory, so drawing one again changes no expected value. */
static void redraw(unsigned stream, uint64_t now_ns)
{
    if (self.streams[stream].gap && *countdown_at(stream) > 0)
        draw(stream, (uint32_t)*countdown_at(stream), now_ns);
}

static bool is_new_thread(void)
{
    uint32_t gaps = 0;
    for (unsigned stream = 0; stream < STREAMS; stream++)
        gaps |= self.streams[stream].gap;
    return !gaps;
}

/*
 * A new stream counts as quiet. For a host that keeps starting threads that is too dear even at the
 * least multiplier, so near to that, a new thread's streams count as busier.
 */
static void slow_down_near_least(struct lockprof_stream *stream)
{
    const double near = 50;
    double multiplier;
    __atomic_load(&shim.sampler.uncontended_multiplier, &multiplier, __ATOMIC_RELAXED);
    double factor = multiplier / (near * shim.sampler.options.min_multiplier);
    if (shim.sampler.options.policy != LOCKPROF_POLICY_HYBRID || factor >= 1 ||
        stream->probability * factor < LEAST_SLOWED_PROBABILITY)
        return;
    stream->probability *= (float)factor;
    stream->mean_gap_ns *= (float)factor;
}

static void start_as(unsigned stream, struct lockprof_stream model)
{
    model.gap = (uint32_t)lockprof_random_gap(&self.random, model.probability);
    self.streams[stream] = model;
    *countdown_at(stream) = (int32_t)model.gap;
}

/* When the budget is short, one visit starts all of a thread's streams, to spare the others. */
static void start_stream(unsigned stream, uint64_t now_ns)
{
    const float short_budget_probability = 0.5F;
    bool is_first = is_new_thread();
    draw(stream, 0, now_ns);
    struct lockprof_stream model = self.streams[stream];
    if (model.probability >= short_budget_probability)
        return;
    if (is_first)
        slow_down_near_least(&model);
    start_as(stream, model);
    for (unsigned rest = 0; rest < STREAMS; rest += 2)
        if (!self.streams[rest].gap)
            start_as(rest, model);
}

static void refresh_others(uint64_t now_ns)
{
    uint32_t tuning = load_relaxed(process->tuning);
    if (unlikely(self.tuning != tuning)) {
        self.tuning = tuning;
        for (unsigned stream = 0; stream < STREAMS; stream++)
            redraw(stream, now_ns);
    }
    unsigned next = self.next_refresh++ % STREAMS;
    const struct lockprof_stream *stream = &self.streams[next];
    if (stream->gap && stream->probability < 1 && elapsed_ns(stream->drawn_ns, now_ns) > STALE_NS)
        redraw(next, now_ns);
}

/*
 * A lock that is captured twice running among a slot's rest, and is busier than the slot's busiest,
 * takes that place. It takes its stream along, and the displaced stream serves the rest.
 */
static void promote_if_busiest(unsigned rest, const void *lock)
{
    struct slot *slot = &self.slots[rest / 2];
    struct lockprof_stream *streams = &self.streams[rest];
    uint32_t tag = (uint32_t)(uintptr_t)lock;
    bool is_busier = !streams[1].gap || streams[0].probability < streams[1].probability / 2;
    if (slot->rival == tag && streams[0].probability < 1 && is_busier) {
        struct lockprof_stream displaced = streams[1];
        int32_t displaced_countdown = slot->countdowns[1];
        slot->busiest = tag;
        slot->countdowns[1] = slot->countdowns[0];
        streams[1] = streams[0];
        slot->countdowns[0] = displaced_countdown;
        streams[0] = displaced;
    }
    slot->rival = tag;
}

static unsigned stream_of(const void *lock)
{
    const struct slot *slot = slot_of(lock);
    return (unsigned)(slot - self.slots) * 2 + (countdown_of(lock) - slot->countdowns);
}

float countdown_probability(const void *lock)
{
    return self.streams[stream_of(lock)].probability;
}

float countdown_capture(const void *lock, uint64_t now_ns)
{
    unsigned stream = stream_of(lock);
    /* A new stream has had no gap yet. This acquisition is the first of the one drawn now. */
    if (!self.streams[stream].gap) {
        start_stream(stream, now_ns);
        if (--*countdown_at(stream) > 0)
            return 0;
    }
    float weight = 1 / self.streams[stream].probability;
    draw(stream, 0, now_ns);
    if (stream % 2 == 0)
        promote_if_busiest(stream, lock);
    refresh_others(now_ns);
    return weight;
}

void countdown_park(const void *lock)
{
    *countdown_of(lock) = INT32_MAX;
}
