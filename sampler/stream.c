/* Gaps between captured acquisitions. They are geometric, so no period can alias with them. */
#include "sampler/numbers.h"

#include <lockprof/sampler.h>

/* At multiplier 1, hybrid captures one acquisition of each stream in this much time. */
#define STREAM_INTERVAL_NS 1e6

/* How far one capture moves a stream's probability. */
#define STREAM_GAIN 0.1

/* Even the longest gap that this can draw fits 31 bits. */
#define LEAST_PROBABILITY 2e-8

/* Gives every stream as many captures as any other, so a quiet one is captured whole. */
static double paced_probability(const struct lockprof_sampler *sampler,
                                const struct lockprof_stream *stream, bool was_captured,
                                uint64_t now_ns)
{
    if (stream->gap == 0 || !load_shared(sampler->has_overspent))
        return 1;
    double elapsed_ns = at_least((double)(int64_t)(now_ns - stream->drawn_ns), 0);
    double intervals =
        elapsed_ns * load_shared(sampler->uncontended_multiplier) * (1 / STREAM_INTERVAL_NS);
    return stream->probability * (1 + STREAM_GAIN * (intervals - was_captured));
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
