/* How full the CPUs were while a profile was observed. Every figure is in CPUs. */
#ifndef LOCKPROF_ANALYSIS_CPU_USE_H
#define LOCKPROF_ANALYSIS_CPU_USE_H

#include "lockprof/profile/profile.h"

struct cpu_use {
    double allowed; /* 0 if nothing is known */
    double own;     /* that the profile's threads used */
    double free;    /* that they could have had besides */
    double growth;  /* how many times over all that ran on those CPUs would have fitted */
};

struct cpu_use cpu_use_of(const struct profile *profile);

#endif
