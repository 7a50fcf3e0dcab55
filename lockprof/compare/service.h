/* One run of a server under the shim, measured while a load that is left alone drives it. */
#ifndef LOCKPROF_COMPARE_SERVICE_H
#define LOCKPROF_COMPARE_SERVICE_H

#include "lockprof/compare/trial.h"
#include "shim/contract/settings.h"

struct service_plan {
    const char *load, *ready; /* for sh; the second may be NULL */
    double warm_up_seconds;
    const struct settings *settings;
    const char *shim;
};

/*
 * The trial's command is the server, and its end, status and printout are the load's. All that the
 * server started is ended. If it fails, `*problem` ends a sentence about it, and the printout is
 * its.
 */
bool service_run(struct trial *trial, const struct service_plan *plan, char **problem,
                 GError **error);

#endif
