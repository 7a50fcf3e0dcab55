/* Catches the stack of a running thread, through perf_event_open. The thread is not stopped. */
#ifndef LOCKPROF_OBSERVE_CPU_PROBE_H
#define LOCKPROF_OBSERVE_CPU_PROBE_H

#include "lockprof/observe/stack_walk.h"

struct cpu_probe;

/* Returns NULL with errno set: EMFILE if too many are open, EACCES where the system forbids it. */
struct cpu_probe *cpu_probe_open(int32_t tid);
void cpu_probe_close(struct cpu_probe *probe);

/* Why probes cannot be opened and what to do, as a clause on perf_event_open. */
const char *cpu_probe_refusal(void);

struct cpu_catch {
    bool is_caught;
    bool was_on_cpu; /* as against queued for one */
    struct stack_copy copy;
};

/* Waits up to a few milliseconds for the thread to run. The copy lasts until the next call. */
struct cpu_catch cpu_probe_catch(struct cpu_probe *probe);

/* A thread that was queued for longer is caught when it runs. This gives that catch, once. */
struct cpu_catch cpu_probe_collect(struct cpu_probe *probe);

#endif
