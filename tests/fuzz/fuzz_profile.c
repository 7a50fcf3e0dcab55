/* Profile files of any kind. The seed is not gzipped, so that mutations reach its fields. */
#include "tests/fuzz/exercise_profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_profile(data, size);
    return 0;
}
