#include "lockprof/diff/holds.h"

#include <math.h>

enum {
    LEAST_SAMPLES = 5,
    MOST_MEAN_OVER_TYPICAL = 50,
};

static const double FROM_SHARE = 0.1, TO_SHARE = 0.5;

static double log_start(unsigned bucket)
{
    return log(fmax((double)histogram_bucket_start_ns(bucket), 1));
}

/* Of the logarithms of the holds between the two shares. Within a bucket they are taken as even. */
struct middle {
    double least, most, mean, mean_square;
};

static struct middle middle_of(const struct histogram *holds, double weight)
{
    struct middle middle = {.least = INFINITY};
    double below = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        double share = (double)holds->weights[i] / weight;
        double from = fmax(below, FROM_SHARE), to = fmin(below + share, TO_SHARE);
        if (from < to) {
            double slope = (log_start(i + 1) - log_start(i)) / share;
            double centre = log_start(i) + slope * ((from + to) / 2 - below);
            middle.least = fmin(middle.least, log_start(i) + slope * (from - below));
            middle.most = log_start(i) + slope * (to - below);
            middle.mean += centre * (to - from) / (TO_SHARE - FROM_SHARE);
            middle.mean_square += centre * centre * (to - from) / (TO_SHARE - FROM_SHARE);
        }
        below += share;
    }
    return middle;
}

/* Yuen's: the variance of a trimmed mean follows from the values clamped to its range. */
static double variance_per_sample(struct middle middle)
{
    double kept = TO_SHARE - FROM_SHARE, above = 1 - TO_SHARE;
    double mean = FROM_SHARE * middle.least + kept * middle.mean + above * middle.most;
    double mean_square =
        FROM_SHARE * pow(middle.least, 2) + kept * middle.mean_square + above * pow(middle.most, 2);
    return fmax(mean_square - mean * mean, 0) / (kept * kept);
}

struct run_figure typical_hold_of(const struct histogram *holds, struct estimate acquisitions)
{
    if (!holds->weights)
        return (struct run_figure){0};
    double weight = 0, total_ns = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        weight += (double)holds->weights[i];
        total_ns += (double)holds->weights[i] * (double)histogram_bucket_start_ns(i);
    }
    if (weight <= 0 || acquisitions.value <= 0)
        return (struct run_figure){0};
    double samples = 1 / (1 / weight + acquisitions.variance / pow((double)acquisitions.value, 2));
    struct middle middle = middle_of(holds, weight);
    /* Holds that are all alike fall in one bucket, and only their place in it shows a change. */
    unsigned bucket = histogram_bucket((uint64_t)exp(middle.mean));
    double typical_ns =
        exp(middle.mean + holds->lean * (log_start(bucket + 1) - log_start(bucket)));
    if (samples < LEAST_SAMPLES || total_ns / weight > MOST_MEAN_OVER_TYPICAL * typical_ns)
        return (struct run_figure){0};
    return (struct run_figure){
        typical_ns, 1, {variance_per_sample(middle) / (samples - 1), samples - 1}};
}
