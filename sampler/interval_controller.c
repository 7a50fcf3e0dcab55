#include "sampler/numbers.h"

#include <lockprof/interval_controller.h>

#include <errno.h>

static bool controller_valid(const struct lockprof_interval_controller *controller)
{
    return is_positive_and_finite(controller->interval) &&
           is_positive_and_finite(controller->target_pct) &&
           is_positive_and_finite(controller->min_interval) &&
           within(controller->max_interval, controller->min_interval, DBL_MAX);
}

int lockprof_interval_controller_step(struct lockprof_interval_controller *controller,
                                      double spent_ns, double period_ns)
{
    if (!controller_valid(controller) || !within(spent_ns, 0, DBL_MAX) ||
        !is_positive_and_finite(period_ns))
        return -EINVAL;
    double overhead_pct = 100 * spent_ns / period_ns;
    controller->interval = clamp(controller->interval * overhead_pct / controller->target_pct,
                                 controller->min_interval, controller->max_interval);
    return 0;
}
