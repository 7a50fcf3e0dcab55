/* A small profile that uses every field. tests/samples/profile-v1.pb.gz holds the same. */
#ifndef TESTS_UNIT_SUPPORT_SHOP_PROFILE_H
#define TESTS_UNIT_SUPPORT_SHOP_PROFILE_H

#include "lockprof/profile/profile.h"

#define SHOP_START_NS INT64_C(1700000000000000000)
#define SECOND_NS INT64_C(1000000000)

struct profile *shop_profile(void);

/* The stack "a;b:12;c", whose frames are in shop.c at the lines given. */
uint32_t stack_from_text(struct profile *profile, const char *text);

/* Every field as sorted lines of text, free of indexes: equal for equal profiles. Use g_free. */
char *profile_dump(const struct profile *profile);

#endif
