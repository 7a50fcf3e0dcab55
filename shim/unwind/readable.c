#include "shim/unwind/readable.h"

#include "shim/base/bare_syscall.h"
#include "shim/base/kernel_calls.h"
#include "shim/base/valgrind.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_bool probe_works;

/* The kernel copies the set in before it looks at `how`, so the error tells which one was bad. */
static long probe(uintptr_t address)
{
    const long bad_how = -1, set_bytes = 8;
    if (!kernel_calls_begin())
        return -EPERM;
    long result = bare_syscall(SYS_rt_sigprocmask, bad_how, (long)address, 0, set_bytes);
    kernel_calls_end();
    return result;
}

void readable_init(void)
{
    /* An emulator may check in the other order, and memcheck takes a bad address for a bug. */
    uintptr_t word = 0;
    probe_works = !runs_under_valgrind() && probe((uintptr_t)&word) == -EINVAL &&
                  probe(-(uintptr_t)SMALLEST_PAGE_BYTES) == -EFAULT;
}

bool readable_can_ask(void)
{
    return probe_works;
}

struct range readable_pages(uintptr_t address)
{
    /* A null set would be accepted unread. */
    if (address < SMALLEST_PAGE_BYTES || !probe_works || probe(address) != -EINVAL)
        return (struct range){0, 0};
    return pages_around(address, sizeof(uintptr_t));
}
