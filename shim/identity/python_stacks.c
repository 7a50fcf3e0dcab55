#include "shim/identity/python_stacks.h"

#include "shim/base/bare_syscall.h"
#include "shim/base/definitions.h"
#include "shim/base/kernel_calls.h"
#include "shim/python/names.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/thread.h"
#include "shim/segment/tables.h"
#include "shim/unwind/find_module.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/uio.h>

#define MOST_FRAMES (SEGMENT_MAX_FRAMES / 2)
#define DESKS 8
#define KNOWN_BITS 13
#define KNOWN_WAYS 4

/* A thread that has no state in the interpreter looks for one again after this long. */
#define LOOK_AGAIN_NS 10000000

/* Enough to see past Event.wait and Condition.wait to two frames of the program. */
#define QUEUE_FRAMES 4

/* What one read of the interpreter costs, in readings of the clock. */
#define FETCH_READS 50

/* Too much for a host's stack. */
struct desk {
    uint32_t claim;
    struct python_memory memory;
    struct python_frame frames[MOST_FRAMES];
    struct segment_code named;
};

struct python_room {
    struct desk desks[DESKS];
    /* Each is a hash above the index of a code: of a place, or else of the code's own content. */
    uint64_t known[(1 << KNOWN_BITS) + KNOWN_WAYS];
};

static ROOM_FOR(room, struct python_room);
#define kept ((struct python_room *)room.start)

bool python_is_here;
static bool is_unread;
static struct python_layout layout;
static uintptr_t interpreter_start, interpreter_end;

static __thread struct {
    uint64_t state, sought_ns;
} own __attribute__((tls_model("initial-exec")));

static size_t read_self(const void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    long copied =
        bare_syscall_of_six(SYS_process_vm_readv, self.tid, (long)&here, 1, (long)&there, 1, 0);
    if (copied < 0 && copied != -EFAULT)
        store_relaxed(is_unread, true);
    return copied > 0 ? (size_t)copied : 0;
}

/* At start-up only the interpreter's own variables are read. */
static size_t read_variable(const void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    memcpy(bytes, (const void *)address, size);
    return size;
}

static uint64_t find_symbol(const void *context, const char *name)
{
    (void)context;
    return (uintptr_t)definition_anywhere(name);
}

never_inline void python_setup(void)
{
    struct python_memory memory = {.read = read_variable};
    enum python_presence presence = python_find_layout(&layout, &memory, find_symbol);
    struct dl_find_object module;
    python_is_here =
        presence == PYTHON_KNOWN && find_module(find_symbol(NULL, "PyEval_EvalCode"), &module);
    is_unread = presence != PYTHON_ABSENT && !python_is_here;
    if (python_is_here) {
        interpreter_start = (uintptr_t)module.dlfo_map_start;
        interpreter_end = (uintptr_t)module.dlfo_map_end;
    }
}

static struct desk *take_desk(void)
{
    if (!python_is_here || load_relaxed(is_unread) || !kernel_calls_begin())
        return NULL;
    for (struct desk *desk = kept->desks; desk < kept->desks + DESKS; desk++)
        if (try_claim(&desk->claim)) {
            desk->memory.read = read_self;
            return desk;
        }
    kernel_calls_end();
    return NULL;
}

static void leave_desk(struct desk *desk)
{
    end_claim(&desk->claim);
    kernel_calls_end();
}

static int walk(struct desk *desk, int most, bool *is_cut)
{
    uint64_t id = (uint64_t)pthread_self();
    int count = python_walk(&layout, &desk->memory, own.state, id, desk->frames, most, is_cut);
    uint64_t now_ns = clock_coarse_ns();
    if (count > 0 || (!own.state && now_ns - own.sought_ns < LOOK_AGAIN_NS))
        return count > 0 ? count : 0;
    own.state = 0;
    own.sought_ns = now_ns;
    /* One that has no frames may be another's, which this thread is starting. */
    for (struct python_thread thread = {0};
         count <= 0 && python_next_thread(&layout, &desk->memory, &thread);)
        if (thread.id == id)
            count = python_walk(&layout, &desk->memory, own.state = thread.state, id, desk->frames,
                                most, is_cut);
    return count > 0 ? count : 0;
}

static uint64_t *ways_of(uint64_t hash)
{
    return &kept->known[hash >> (64 - KNOWN_BITS)];
}

static uint16_t recall(uint64_t hash)
{
    for (int way = 0; way < KNOWN_WAYS; way++) {
        uint64_t entry = load_published(ways_of(hash)[way]);
        if ((entry ^ hash) >> 16 == 0)
            return (uint16_t)entry;
    }
    return 0;
}

static void remember(uint64_t hash, uint16_t index)
{
    int way = 0;
    while (way < KNOWN_WAYS && load_relaxed(ways_of(hash)[way]))
        way++;
    publish(ways_of(hash)[way < KNOWN_WAYS ? way : index % KNOWN_WAYS], hash >> 16 << 16 | index);
}

static uint16_t intern(const struct segment_code *named)
{
    uint64_t hash = hash_bytes(hash_bytes(named->line, named->function, strlen(named->function)),
                               named->file, strlen(named->file));
    uint16_t index = recall(hash);
    if (index || !(index = (uint16_t)table_append(TABLE_CODES, 1, FILL_ALL)))
        return index;
    shim.segment->codes[index] = *named;
    publish(shim.segment->codes[index].ready, 1);
    remember(hash, index);
    return index;
}

/* 0 if it cannot be named, or there is no room. */
static uint16_t code_of(struct desk *desk, const struct python_frame *frame)
{
    struct python_place place;
    if (!python_place_of(&layout, &desk->memory, frame, &place))
        return 0;
    uint64_t hash = hash_bytes(frame->code, &place, sizeof place);
    uint16_t index = recall(hash);
    if (!index && python_name_place(&layout, &desk->memory, &place, &desk->named) &&
        (index = intern(&desk->named)))
        remember(hash, index);
    return index;
}

size_t python_stack(segment_address *frames, size_t most)
{
    if (load_relaxed(is_unread) || (python_is_here && kernel_calls_state() != KERNEL_CALLS_ALLOWED))
        process_flag(SEGMENT_UNREAD_PYTHON);
    struct desk *desk = most > 1 ? take_desk() : NULL;
    if (!desk)
        return 0;
    bool is_cut = false;
    int count = walk(desk, (int)(most < MOST_FRAMES ? most : MOST_FRAMES) - 1, &is_cut), depth = 0;
    for (uint16_t code; depth < count && (code = code_of(desk, &desk->frames[depth])); depth++)
        frames[depth] = FRAME_PYTHON | code | (desk->frames[depth].is_entry ? FRAME_IS_ENTRY : 0);
    if (depth > 0 && (is_cut || depth < count))
        frames[depth++] = FRAME_PYTHON;
    leave_desk(desk);
    return (size_t)depth;
}

static bool ends_with(const char *text, size_t size, const char *end)
{
    size_t length = strnlen(text, size), count = strlen(end);
    return length >= count && memcmp(text + length - count, end, count) == 0;
}

/* These make a lock for each wait, or wait for one that no code holds. */
static bool awaits_event(const struct segment_code *code)
{
    static const char *const functions[] = {"wait", "join", "_wait_for_tstate_lock", "_shutdown"};
    for (size_t i = 0; ends_with(code->file, sizeof code->file, "/threading.py") &&
                       i < sizeof functions / sizeof *functions;
         i++)
        if (ends_with(code->function, sizeof code->function, functions[i]))
            return true;
    return false;
}

/* From 3.13 on a thread sleeps on its own stack, just after the address of what it waits for. */
static const void *lock_behind(struct desk *desk, const void *semaphore)
{
    const uintptr_t most_distance = 4096;
    bool is_parked = layout.minor >= 13 &&
                     (uintptr_t)semaphore - (uintptr_t)__builtin_frame_address(0) < most_distance;
    return is_parked ? (const void *)python_fetch_word(&desk->memory,
                                                       (uintptr_t)semaphore - sizeof(void *))
                     : semaphore;
}

wait_key python_queue(const void *semaphore, uintptr_t site)
{
    if (site < interpreter_start || site >= interpreter_end || !thread_claim())
        return 0;
    int saved_errno = errno;
    struct desk *desk = take_desk();
    bool is_cut;
    int count = desk ? walk(desk, QUEUE_FRAMES, &is_cut) : 0;
    uint16_t code = count ? code_of(desk, desk->frames) : 0;
    wait_key queue = 0;
    if (code && awaits_event(&shim.segment->codes[code])) {
        uint64_t hash = 0;
        /* Without a GIL, each thread has its own copy of the bytecode. */
        for (int i = 0; i < count; i++)
            hash = hash_add(hash_add(hash, desk->frames[i].code),
                            layout.is_free_threaded ? code_of(desk, &desk->frames[i])
                                                    : desk->frames[i].position);
        queue = queue_of_code((uint32_t)(hash >> 32));
    } else if (code) {
        queue = queue_of_word(lock_behind(desk, semaphore));
    }
    if (desk)
        leave_desk(desk);
    self.unsampled_reads += desk ? 4 * FETCH_READS : 0;
    errno = saved_errno;
    thread_end_claim();
    return queue;
}
