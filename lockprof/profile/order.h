/* Orders the parts of a profile by content, never by index. Each function works like strcmp. */
#ifndef LOCKPROF_PROFILE_ORDER_H
#define LOCKPROF_PROFILE_ORDER_H

#include "lockprof/profile/profile.h"

#define ORDER_OF(left, right) (((left) > (right)) - ((left) < (right)))

int order_locks(const struct profile *profile, uint32_t left, uint32_t right);
int order_threads(const struct profile *profile, uint32_t left, uint32_t right);
int order_labels(const struct profile *profile, uint32_t left, uint32_t right);

/* By function names from the root: [a] < [a,b] < [a,c]. Files and lines only break ties. */
int order_stacks(const struct profile *profile, uint32_t left, uint32_t right);

int order_keys(const struct profile *profile, const struct row_key *left,
               const struct row_key *right);

#endif
