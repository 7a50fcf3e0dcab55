/* What can be said of one stack, histogram or label without ranking anything. */
#ifndef LOCKPROF_PROFILE_DESCRIBE_H
#define LOCKPROF_PROFILE_DESCRIBE_H

#include "lockprof/profile/profile.h"

/* The frame that is `depth` from the root, which is 1 itself; NULL for 0. */
const struct profile_frame *stack_frame_at(const struct profile *profile, uint32_t stack,
                                           uint32_t depth);

/* The number of frames from the root to the innermost that is not lock plumbing (names.h). */
uint32_t stack_site_depth(const struct profile *profile, uint32_t stack);

/* That frame: the code to show for a stack. NULL if the stack is empty. */
const struct profile_frame *stack_site(const struct profile *profile, uint32_t stack);

/* Whether a frame stands for no code of the host, as NAME_WAKE_UP does. */
bool frame_is_marker(const struct profile_frame *frame);
bool stack_is_marker(const struct profile *profile, uint32_t stack);

/* Whether a frame is worth sending a reader to: not NULL, no marker, and not named as plumbing. */
bool frame_is_real_work(const struct profile_frame *frame);

/* The function at the leaf, plumbing or not; "" if the stack is empty. */
const char *stack_leaf_name(const struct profile *profile, uint32_t stack);

/* The value below which `share` (0 to 1) of the weight lies; 0 for an empty histogram. */
int64_t histogram_percentile_ns(const struct histogram *histogram, double share);

/* Each cost as a percentage of budget_ns; 0 without a budget. */
double profile_overhead_pct(const struct profile *profile);
double profile_fast_path_pct(const struct profile *profile);

/* The names that files and reports use: "mutex", "read", "wait_ns". */
const char *lock_kind_name(enum lock_kind kind);
const char *wait_group_name(enum wait_group group);
const char *lock_mode_name(enum lock_mode mode);
const char *metric_name(enum metric metric);

/* Whether a figure is 0 only because the profile's source could not measure it. */
bool metric_is_unknown(const struct profile *profile, const struct estimate *metrics,
                       enum metric metric);

/* "key=value key=value", or "" for set 0. Free it with g_free. */
char *labels_text(const struct profile *profile, uint32_t labels);

/* "key=value"; "[unlabelled]" if both are empty. Free it with g_free. */
char *label_name(struct profile_label label);

#endif
