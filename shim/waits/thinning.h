/* Draws lots with a few integer steps, and so needs no own work. */
#ifndef SHIM_WAITS_THINNING_H
#define SHIM_WAITS_THINNING_H

#include "shim/runtime/thread.h"

#define SHARE_CERTAIN UINT32_MAX

/* What is_thinned_out will say next. */
static inline bool will_be_thinned_out(uint32_t share)
{
    return self.thinning_bits >= share && share != SHARE_CERTAIN;
}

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
