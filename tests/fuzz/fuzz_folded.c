/* Folded stacks. Bytes that would mark the input as binary are changed, so that all counts. */
#include "tests/fuzz/exercise_profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree uint8_t *text = g_memdup2(data, size);
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\0' || text[i] == '\b')
            text[i] = ';';
    exercise_profile(text, size);
    return 0;
}
