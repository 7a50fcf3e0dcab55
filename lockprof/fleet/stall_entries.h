/*
 * A batch's longest stalls, as entries of `exemplars`. Each has its victim's key, and its length as
 * a negative wait, so that older commands pass over it. In place of a trace id it has a GVariant in
 * text form with the rest.
 */
#ifndef LOCKPROF_FLEET_STALL_ENTRIES_H
#define LOCKPROF_FLEET_STALL_ENTRIES_H

#include "lockprof/fleet/name_lookup.h"
#include "lockprof/fleet/names.h"
#include "lockprof/fleet/rowbinary.h"

void stall_entries_put(struct nested *exemplars, struct batch_names *names);

/* Adds one to the profile of `lookup`, unless it makes no sense. */
void stall_entries_add(struct profile *profile, struct name_lookup *lookup, struct reader *row);

#endif
