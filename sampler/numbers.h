/* Arithmetic that the policies share. */
#ifndef SAMPLER_NUMBERS_H
#define SAMPLER_NUMBERS_H

#include <float.h>
#include <stdbool.h>

/* False for NaN too. */
static inline bool within(double value, double least, double most)
{
    return value >= least && value <= most;
}

static inline bool is_positive_and_finite(double value)
{
    return within(value, DBL_MIN, DBL_MAX);
}

static inline double at_most(double value, double most)
{
    return value > most ? most : value;
}

static inline double at_least(double value, double least)
{
    return value > least ? value : least;
}

static inline double clamp(double value, double least, double most)
{
    return at_most(at_least(value, least), most);
}

/* For fields that threads share. Nothing is ordered by them: any recent value will do. */
#define load_shared(field)                                   \
    ({                                                       \
        __typeof__((field) + 0) loaded_;                     \
        __atomic_load(&(field), &loaded_, __ATOMIC_RELAXED); \
        loaded_;                                             \
    })

#define store_shared(field, value)                            \
    ({                                                        \
        __typeof__(field) stored_ = (value);                  \
        __atomic_store(&(field), &stored_, __ATOMIC_RELAXED); \
    })

#endif
