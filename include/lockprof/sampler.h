/*
 * Decides which lock events to capture, and with what probability. A captured event counts
 * 1/probability times. The library allocates nothing and reads no clock: the caller owns every
 * struct, zeroed before first use, and passes in the time and the random source.
 *
 *   state                 | may be used
 *   ----------------------|-----------------------------------------------------------------
 *   lockprof_sampler      | by all threads at once, but configure and steer one at a time
 *   lockprof_lock_state   | by all threads at once; a lost update changes a rate, no weight
 *   lockprof_stream, plan | by one thread
 */
#ifndef LOCKPROF_SAMPLER_H
#define LOCKPROF_SAMPLER_H

#include <lockprof/random.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum lockprof_policy {
    LOCKPROF_POLICY_HYBRID,
    LOCKPROF_POLICY_FIXED,
    LOCKPROF_POLICY_CONTENTION,
    LOCKPROF_POLICY_OVERHEAD,
    LOCKPROF_POLICY_ALL,
    LOCKPROF_POLICY_COUNT
};

/* Start from lockprof_sampler_default_options. Fields are only ever added at the end. */
struct lockprof_sampler_options {
    uint32_t size;   /* sizeof this struct, as the caller was compiled */
    uint32_t policy; /* enum lockprof_policy */
    double target_pct;
    double base_rate_pct; /* fixed's rate, contention's lowest, and where overhead starts */
    double min_rate_pct;  /* overhead's clamp */
    double max_rate_pct;
    double threshold_ns; /* a lock whose average wait is above this is hot; a tenth of it, warm */
    double alpha;        /* the weight of a new wait in that average */
    double decay;        /* what the average is multiplied by every decay_operations */
    double decay_operations;
    double warmup_events; /* a lock's first contended events, always captured */
    double warm_factor;   /* contention's rate for warm locks, over the base rate */
    double hot_priority;  /* times the multiplier, hybrid's rate in percent for a busy lock */
    double warm_priority;
    double cold_priority;
    double min_multiplier;
    double max_multiplier;
    double uncontended_share_pct; /* of hybrid's budget, when contended events can use the rest */
    double steer_period_ns;       /* how often the caller should steer */
    double damping;               /* the share of a correction that one step applies, 0 to 1 */
    double cpu_floor_pct;         /* the least CPU time, in percent of one core, to budget from */
};

struct lockprof_sampler {
    struct lockprof_sampler_options options;
    double multiplier;             /* steers contended events; overhead's rate in percent */
    double uncontended_multiplier; /* steers hybrid's uncontended streams */
    double overhead_pct;           /* as last measured, smoothed */
    uint64_t has_overspent;        /* until then, hybrid captures every acquisition */
    uint32_t overspent_steps[2];   /* in a row, by each of hybrid's multipliers */
    double least_rate_scale; /* up to 1; lowers the least rate where even that costs too much */
    uint64_t reserved[5];
};

/* What the sampler remembers of one contended lock. It may be zeroed at any time to reclaim it. */
struct lockprof_lock_state {
    uint64_t last_seen_ns;
    float mean_wait_ns;
    float mean_gap_ns;    /* between contended events */
    float operations;     /* since the last decay */
    uint32_t events;      /* contended, counted up to the end of the warm-up */
    double long_waits_ns; /* the sum of those weighed in turn */
    double phase;         /* how far they have come towards the next capture; 0 before the first */
};

/*
 * How much to do for one contended event. Tracking it for blame and capturing its stack each have a
 * probability, but share one draw, so a captured event is tracked too.
 */
struct lockprof_plan {
    double draw;
    double track_probability;
    double capture_probability; /* by the lock's rate; a long wait may raise it afterwards */
};

/* A run of acquisitions that share a countdown. */
struct lockprof_stream {
    uint64_t drawn_ns;
    float probability; /* in force when the current gap was drawn */
    uint32_t gap;
    float mean_gap_ns; /* between its acquisitions */
};

/* What sampling cost over one period, as the caller measured it. */
struct lockprof_usage {
    double elapsed_ns;
    double cpu_ns; /* of the whole process */
    double contended_ns;
    double uncontended_ns;
    double least_rate_ns; /* the part of that spent on streams at their least rate; may be left 0 */
};

/* Fills the first `size` bytes of `options`. */
void lockprof_sampler_default_options(struct lockprof_sampler_options *options, size_t size);

/* The policy's name as the `sampler` setting spells it, or NULL if there is no such policy. */
const char *lockprof_policy_name(uint32_t policy);

/* Sets or changes the options. Returns 0, or -EINVAL and changes nothing. */
int lockprof_sampler_configure(struct lockprof_sampler *sampler,
                               const struct lockprof_sampler_options *options);

/* Moves the multipliers towards the target. Call it once lockprof_sampler_steer_due says so. */
void lockprof_sampler_steer(struct lockprof_sampler *sampler, const struct lockprof_usage *usage);

/* True after a period, or sooner when a burst has already spent a period's budget many times. */
bool lockprof_sampler_steer_due(const struct lockprof_sampler *sampler, double elapsed_ns,
                                double spent_ns);

/* The share of this lock's contended events that its rate captures. `lock` may be NULL. */
double lockprof_sampler_rate(const struct lockprof_sampler *sampler,
                             const struct lockprof_lock_state *lock);

/*
 * Plans a contended event, before it blocks. With a NULL `lock`, a policy that needs its state
 * falls back to the fixed rate. `now_ns` may come from a clock that ticks only every few ms.
 */
void lockprof_sampler_plan(const struct lockprof_sampler *sampler,
                           const struct lockprof_lock_state *lock, uint64_t now_ns,
                           struct lockprof_random *random, struct lockprof_plan *plan);

/* After a wait: the event's weight if it is to be captured, else 0. */
double lockprof_sampler_weigh(const struct lockprof_sampler *sampler,
                              const struct lockprof_plan *plan, double wait_ns);

/*
 * The same, but a lock's long waits take turns rather than draw lots: one is captured each time
 * their sum passes a mark. Weights are as unbiased, and the lock's total is right to one sample.
 * Use this or lockprof_sampler_weigh for an event, not both. `lock` may be NULL.
 */
double lockprof_sampler_weigh_in_turn(const struct lockprof_sampler *sampler,
                                      struct lockprof_lock_state *lock,
                                      const struct lockprof_plan *plan, double wait_ns);

/*
 * A shorter wait is captured only if its plan already said so. A longer one must be weighed
 * whatever its plan said, so every wait needs timing. 0 if the policy never looks at a wait's
 * length.
 */
double lockprof_sampler_long_wait_ns(const struct lockprof_sampler *sampler);

/* After a tracked wait: updates the lock's averages. */
void lockprof_sampler_observe(const struct lockprof_sampler *sampler,
                              struct lockprof_lock_state *lock, const struct lockprof_plan *plan,
                              double wait_ns, uint64_t now_ns);

/* Counts `count` uncontended operations on a lock, which decay its average wait. */
void lockprof_sampler_count_operations(const struct lockprof_sampler *sampler,
                                       struct lockprof_lock_state *lock, double count);

/* The probability with which to capture the stack of a holder that is charged `blame_ns`. */
double lockprof_sampler_blame_probability(const struct lockprof_sampler *sampler,
                                          const struct lockprof_lock_state *lock, double blame_ns);

/*
 * Draws a stream's next gap: the acquisition that many from now is captured, with weight
 * 1 / stream->probability. `remaining` is what was left of the old gap, 0 after a capture; a gap
 * may be redrawn at any time without bias.
 */
uint32_t lockprof_sampler_next_gap(const struct lockprof_sampler *sampler,
                                   struct lockprof_stream *stream, uint32_t remaining,
                                   uint64_t now_ns, struct lockprof_random *random);

/* Whether an acquisition of this weight came from a stream at about its least rate. */
bool lockprof_sampler_is_least_rate(const struct lockprof_sampler *sampler, double weight);

#ifdef __cplusplus
}
#endif

#endif
