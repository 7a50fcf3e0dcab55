/*
 * Holds the cost of any sampler that has an interval, whether in time, events or bytes, to a share
 * of the time that passes. One thread at a time may use a controller.
 */
#ifndef LOCKPROF_INTERVAL_CONTROLLER_H
#define LOCKPROF_INTERVAL_CONTROLLER_H

#ifdef __cplusplus
extern "C" {
#endif

/* The caller fills in every field, and may change any between steps. */
struct lockprof_interval_controller {
    double interval; /* in force now */
    double min_interval;
    double max_interval;
    double target_pct;
};

/*
 * After a period in which sampling took `spent_ns`, sets the interval to
 * interval * (spent_ns / period_ns) / target, within its bounds. Returns 0, or -EINVAL and changes
 * nothing if a number is not positive and finite (`spent_ns` may be 0) or the bounds cross.
 */
int lockprof_interval_controller_step(struct lockprof_interval_controller *controller,
                                      double spent_ns, double period_ns);

#ifdef __cplusplus
}
#endif

#endif
