/* Gaps between captured acquisitions. They are geometric, so no period can alias with them. */
#include "sampler/numbers.h"

#include <lockprof/sampler.h>

/* At multiplier 1, hybrid captures one acquisition of each stream in this much time. */
#define STREAM_INTERVAL_NS 1e6

/* How far one capture moves a stream's average. */
#define STREAM_GAIN 0.1

/* A new stream counts as this quiet, and none as quieter, so that a burst is soon noticed. */
#define QUIET_GAP_NS 12e6

/* But no quieter than this, or a host that keeps starting threads would overrun its budget. */
#define NEW_GAP_NS 100e6

/* No lock is faster; a clock that has not ticked makes one seem so. */
#define LEAST_GAP_NS 1

/* Keeps a frantic lock's count good, usually for a small share of the target. */
#define LEAST_PROBABILITY_A_PERCENT 5e-5

/* Even the longest gap that this can draw fits 31 bits. */
#define LEAST_PROBABILITY 2e-8

static double least_paced_probability(const struct lockprof_sampler *sampler)
{
    return sampler->options.target_pct * LEAST_PROBABILITY_A_PERCENT *
           load_shared(sampler->least_rate_scale);
}

bool lockprof_sampler_is_least_rate(const struct lockprof_sampler *sampler, double weight)
{
    /* The least rate may have fallen since the gap was drawn. */
    return weight * least_paced_probability(sampler) > 0.7;
}

static double next_mean_gap_ns(const struct lockprof_stream *stream, bool was_captured,
                               uint64_t now_ns, double quiet_gap_ns)
{
    if (stream->gap == 0 || !(stream->mean_gap_ns > 0))
        return at_most(quiet_gap_ns, NEW_GAP_NS);
    double elapsed_ns = at_least((double)(int64_t)(now_ns - stream->drawn_ns), 0);
    double step_ns = elapsed_ns * stream->probability - (was_captured ? stream->mean_gap_ns : 0);
    return clamp(stream->mean_gap_ns + STREAM_GAIN * step_ns, LEAST_GAP_NS, quiet_gap_ns);
}

/*
 * Gives every stream as many captures as any other, so a quiet one is captured whole. What is
 * averaged is its pace: a probability that lagged behind the multiplier would make steering ring.
 */
static double paced_probability(const struct lockprof_sampler *sampler,
                                struct lockprof_stream *stream, bool was_captured, uint64_t now_ns)
{
    double interval_ns = STREAM_INTERVAL_NS / load_shared(sampler->uncontended_multiplier);
    double gap_ns = next_mean_gap_ns(stream, was_captured, now_ns, QUIET_GAP_NS + 2 * interval_ns);
    if (!load_shared(sampler->has_overspent))
        gap_ns = at_least(gap_ns, interval_ns);
    stream->mean_gap_ns = (float)gap_ns;
    /* A brief dip of the multiplier must not blind the stream for a long gap. */
    double least = at_least(stream->probability / 2, least_paced_probability(sampler));
    return at_least(gap_ns / interval_ns, least);
}

uint32_t lockprof_sampler_next_gap(const struct lockprof_sampler *sampler,
                                   struct lockprof_stream *stream, uint32_t remaining,
                                   uint64_t now_ns, struct lockprof_random *random)
{
    double probability = sampler->options.policy == LOCKPROF_POLICY_HYBRID
                             ? paced_probability(sampler, stream, remaining == 0, now_ns)
                             : lockprof_sampler_rate(sampler, NULL);
    stream->probability = (float)clamp(probability, LEAST_PROBABILITY, 1);
    stream->drawn_ns = now_ns;
    stream->gap = (uint32_t)lockprof_random_gap(random, stream->probability);
    return stream->gap;
}
