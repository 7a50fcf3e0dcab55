#include "shim/runtime/thread.h"

#include <pthread.h>
#include <string.h>

__thread struct thread self __attribute__((tls_model("initial-exec")));

int32_t thread_id_of(unsigned long thread)
{
    /* The kernel's id for a thread's CPU clock is the complement of its tid, above three bits. */
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

void thread_reset(void)
{
    uint32_t is_busy = self.is_busy;
    self.gate = 0;
    signal_fence();
    memset(&self, 0, offsetof(struct thread, labels));
    self.is_busy = is_busy;
    self.labels.is_recorded = false;
}

void thread_prepare(void)
{
    if (self.segment_id)
        thread_reset();
    self.tid = thread_id_of(pthread_self());
    self.random.state = hash_add(process->segment_id, add_relaxed(process->threads_seen, 1));
    self.thinning_bits = (uint32_t)(self.random.state >> 32) | 1;
    self.tuning = load_relaxed(process->tuning);
    self.segment_id = process->segment_id;
    thread_set_gate();
}

void thread_go_unprofiled(void)
{
    self.tid = thread_id_of(pthread_self());
    thread_set_gate();
}

void thread_set_gate(void)
{
    self.gate =
        shim.speaks_lock_protocol && self.tid && !self.hold_count && !process_has_one_thread();
}
