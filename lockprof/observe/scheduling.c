#include "lockprof/observe/scheduling.h"

#include "lockprof/base/clock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct sched_attr, which glibc declares only from 2.41. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

static bool read_attributes(struct attributes *own)
{
    return syscall(SYS_sched_getattr, 0, own, sizeof *own, 0) == 0;
}

void ask_for_prompt_turns(void)
{
    struct attributes own = {0};
    if (!read_attributes(&own) || own.policy != SCHED_OTHER)
        return;
    own.runtime_ns = 300 * MICROSECOND_NS;
    syscall(SYS_sched_setattr, 0, &own, 0);
}

bool scheduler_may_have_slices(void)
{
    struct attributes own = {0};
    return !read_attributes(&own) || own.priority || own.runtime_ns;
}
