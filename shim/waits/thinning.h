/* Draws lots with a few integer steps, and so needs no own work. */
#ifndef SHIM_WAITS_THINNING_H
#define SHIM_WAITS_THINNING_H

#include "shim/runtime/thread.h"

#define SHARE_CERTAIN UINT32_MAX

/* Whether an event of which `share` in 2^32 go on is left out. */
static inline bool is_thinned_out(uint32_t share)
{
    if (share == SHARE_CERTAIN)
        return false;
    uint32_t drawn = self.thinning_bits, bits = drawn;
    bits ^= bits << 13;
    bits ^= bits >> 17;
    bits ^= bits << 5;
    self.thinning_bits = bits;
    return drawn >= share;
}

#endif
