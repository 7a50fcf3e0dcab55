#include <lockprof/random.h>

#include <string.h>

static uint64_t next_bits(struct lockprof_random *random)
{
    if (random->next)
        return random->next(random);
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* log((1 + z) / (1 - z)) for |z| < 0.18, to about one part in 10^11. */
static double log_ratio(double z)
{
    double square = z * z;
    double series = 1.0 / 9 + square * (1.0 / 11 + square * (1.0 / 13));
    return 2 * z *
           (1 + square * (1.0 / 3 + square * (1.0 / 5 + square * (1.0 / 7 + square * series))));
}

/* The shim links libc alone, so it cannot have libm's. `x` must be positive and normal. */
static double natural_log(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int exponent = (int)(bits >> 52) - 1023;
    bits = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1023) << 52;
    double mantissa;
    memcpy(&mantissa, &bits, sizeof mantissa);
    if (mantissa > 1.4142135623730951) {
        mantissa /= 2;
        exponent++;
    }
    return exponent * 0.6931471805599453 + log_ratio((mantissa - 1) / (mantissa + 1));
}

double lockprof_random_uniform(struct lockprof_random *random)
{
    return ((double)(int64_t)(next_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double lockprof_random_exponential(struct lockprof_random *random)
{
    return -natural_log(lockprof_random_uniform(random));
}

uint64_t lockprof_random_gap(struct lockprof_random *random, double probability)
{
    if (probability >= 1)
        return 1;
    if (!(probability > 0x1p-56))
        probability = 0x1p-56;
    /* -log(1 - p), without the rounding of 1 - p when p is small. */
    double rate = probability < 0.25 ? log_ratio(probability / (2 - probability))
                                     : -natural_log(1 - probability);
    return (uint64_t)(lockprof_random_exponential(random) / rate) + 1;
}
