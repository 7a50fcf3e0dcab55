#include "lockprof/observe/cpu_probe.h"

#include "lockprof/base/clock.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELAY_NS (20 * MICROSECOND_NS) /* of the thread's own CPU time, before the sample */
#define PROMPT_NS (300 * MICROSECOND_NS)
#define PATIENCE_NS (3 * MILLISECOND_NS)

enum {
    RING_BYTES = 32768,
    STACK_BYTES = RING_BYTES - 512,
    MOST_OPEN = 12, /* their rings stay within the 516 KiB that any user may lock */
};

/* A sample lists the registers in the order of their numbers. */
#if defined(__x86_64__)
#define REGISTERS (1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP)
struct registers {
    uint64_t fp, sp, pc;
};
#define LINK_REGISTER(registers) 0
#else
#define REGISTERS (UINT64_C(15) << PERF_REG_ARM64_X29)
struct registers {
    uint64_t fp, lr, sp, pc;
};
#define LINK_REGISTER(registers) (registers).lr
#endif

struct sample {
    struct perf_event_header header;
    uint64_t time_ns, abi;
    struct registers registers;
    uint64_t size;
    uint8_t stack[STACK_BYTES];
    uint64_t filled_size;
};

struct cpu_probe {
    int fd;
    struct perf_event_mmap_page *ring;
    size_t ring_size;
    bool is_armed;   /* it is due one sample, and stops after that */
    bool is_overdue; /* and was left waiting for its thread to get a CPU */
    uint64_t counted_ns;
    struct sample sample;
};

static atomic_int open_probes;

static int open_event(int32_t tid, bool in_kernel_too)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = DELAY_NS,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_BYTES,
        .disabled = 1,
        .exclude_kernel = !in_kernel_too,
        .exclude_hv = 1,
        .wakeup_events = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    return (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

struct cpu_probe *cpu_probe_open(int32_t tid)
{
    errno = EMFILE;
    if (open_probes >= MOST_OPEN)
        return NULL;
    /* Without privilege, a thread can be caught only outside the kernel. */
    int fd = open_event(tid, true);
    if (fd < 0 && (fd = open_event(tid, false)) < 0)
        return NULL;
    size_t page = (size_t)getpagesize(), size = page + MAX(page, RING_BYTES);
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        errno = EMFILE;
        return NULL;
    }
    open_probes++;
    struct cpu_probe *probe = g_new0(struct cpu_probe, 1);
    probe->fd = fd;
    probe->ring = ring;
    probe->ring_size = size;
    return probe;
}

const char *cpu_probe_refusal(void)
{
    int fd = open_event(0, false);
    if (fd >= 0) {
        close(fd);
        return "which is not allowed on this process: run as root";
    }
    if (errno == EACCES)
        return "which is not allowed here: set kernel.perf_event_paranoid to 2";
    return errno == EPERM ? "which a system call filter forbids: allow it in lockprof's systemd "
                            "unit or container"
                          : "which this kernel or container does not offer";
}

void cpu_probe_close(struct cpu_probe *probe)
{
    if (!probe)
        return;
    munmap(probe->ring, probe->ring_size);
    close(probe->fd);
    open_probes--;
    g_free(probe);
}

static void copy_from_ring(const struct perf_event_mmap_page *ring, void *into, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
    size_t start = ring->data_tail % ring->data_size, first = MIN(size, ring->data_size - start);
    memcpy(into, data + start, first);
    memcpy((uint8_t *)into + first, data, size - first);
}

/* Empties the ring. Returns whether it held a whole sample. */
static bool take_sample(struct cpu_probe *probe)
{
    struct perf_event_mmap_page *ring = probe->ring;
    bool is_whole = false;
    while (ring->data_tail < __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE)) {
        struct perf_event_header header;
        copy_from_ring(ring, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE) {
            probe->is_armed = false;
            is_whole = header.size == sizeof probe->sample;
            copy_from_ring(ring, &probe->sample, MIN(header.size, sizeof probe->sample));
        }
        __atomic_store_n(&ring->data_tail, ring->data_tail + header.size, __ATOMIC_RELEASE);
    }
    return is_whole;
}

static int64_t take_cpu_time_ns(struct cpu_probe *probe)
{
    uint64_t before_ns = probe->counted_ns;
    if (read(probe->fd, &probe->counted_ns, sizeof probe->counted_ns) < 0)
        return 0;
    return (int64_t)(probe->counted_ns - before_ns);
}

struct cpu_catch cpu_probe_collect(struct cpu_probe *probe)
{
    const struct sample *sample = &probe->sample;
    if (!take_sample(probe))
        return (struct cpu_catch){0};
    return (struct cpu_catch){.is_caught = true,
                              .copy = {sample->registers.pc, sample->registers.sp,
                                       sample->registers.fp, LINK_REGISTER(sample->registers),
                                       sample->stack, MIN(sample->filled_size, STACK_BYTES)}};
}

struct cpu_catch cpu_probe_catch(struct cpu_probe *probe)
{
    struct pollfd ready = {.fd = probe->fd, .events = POLLIN};
    poll(&ready, 1, 0); /* forgets a sample that came too late */
    take_sample(probe);
    if (probe->is_overdue)
        take_cpu_time_ns(probe);
    int64_t start_ns = monotonic_ns();
    ioctl(probe->fd, probe->is_armed ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_REFRESH,
          probe->is_armed ? 0 : 1);
    probe->is_armed = true;
    ppoll(&ready, 1, &(struct timespec){.tv_nsec = PATIENCE_NS}, NULL);
    struct cpu_catch result = cpu_probe_collect(probe);
    int64_t waited_ns =
        (result.is_caught ? (int64_t)probe->sample.time_ns : monotonic_ns()) - start_ns;
    result.was_on_cpu = take_cpu_time_ns(probe) > waited_ns / 2 || waited_ns < PROMPT_NS;
    /* One that ran and was not caught is in the kernel, where the timer would only slow it. */
    probe->is_overdue = !result.is_caught && !result.was_on_cpu;
    if (!result.is_caught && result.was_on_cpu)
        ioctl(probe->fd, PERF_EVENT_IOC_DISABLE, 0);
    return result;
}
