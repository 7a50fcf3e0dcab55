#include "lockprof/observe/python_threads.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"
#include "lockprof/observe/sampling.h"
#include "shim/python/names.h"

#include <unistd.h>
#include <xxhash.h>

enum {
    MOST_FRAMES = 128,
    MOST_PLACES = 50000,
    MOST_STACKS = 20000
};

/* Threads that have no state are many in some programs, and a listing is dear. */
#define LIST_AGAIN_NS (50 * MILLISECOND_NS)

struct python_store {
    GStringChunk *strings;
    GHashTable *stacks;
};

struct python_process {
    struct python_layout layout;
    struct python_memory memory;
    struct sources *sources;
    GHashTable *places; /* struct known_place */
    GHashTable *tids;   /* by the address of a thread's state */
    int64_t listed_at_ns;
};

struct known_place {
    struct python_place place;
    struct profile_frame frame;
};

static guint hash_stack(const void *key)
{
    const struct python_stack *stack = key;
    return (guint)XXH3_64bits(stack->calls, stack->count * sizeof *stack->calls);
}

static gboolean stacks_equal(const void *left, const void *right)
{
    const struct python_stack *a = left, *b = right;
    return a->count == b->count && a->is_cut == b->is_cut &&
           memcmp(a->calls, b->calls, a->count * sizeof *a->calls) == 0;
}

static void free_stack(void *stack)
{
    g_ptr_array_unref(((struct python_stack *)stack)->held);
    g_free(stack);
}

struct python_store *python_store_new(void)
{
    struct python_store store = {g_string_chunk_new(4096),
                                 g_hash_table_new_full(hash_stack, stacks_equal, free_stack, NULL)};
    return g_memdup2(&store, sizeof store);
}

void python_store_free(struct python_store *store)
{
    g_hash_table_unref(store->stacks);
    g_string_chunk_free(store->strings);
    g_free(store);
}

static size_t read_memory(const void *space, uint64_t address, void *bytes, size_t size)
{
    return address_space_read(space, address, bytes, size);
}

static uint64_t find_symbol(const void *space, const char *name)
{
    return address_space_python_symbol((struct address_space *)space, name);
}

static guint hash_place(const void *place)
{
    return (guint)XXH3_64bits(place, sizeof(struct python_place));
}

static gboolean places_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct python_place)) == 0;
}

static int64_t start_unix_ns(int32_t pid)
{
    int64_t since_boot_ns = proc_start_time(pid) * (SECOND_NS / sysconf(_SC_CLK_TCK));
    return read_clock_ns(CLOCK_REALTIME) - read_clock_ns(CLOCK_BOOTTIME) + since_boot_ns;
}

bool python_attach(struct subject *subject, struct ledger *ledger)
{
    if (subject->python || subject->python_sought_ns == subject->space.listed_at_ns)
        return subject->python;
    subject->python_sought_ns = subject->space.listed_at_ns;
    struct python_process process = {.memory = {read_memory, .context = &subject->space}};
    enum python_presence presence =
        python_find_layout(&process.layout, &process.memory, find_symbol);
    ledger->incidents |= presence == PYTHON_UNKNOWN ? FOUND_UNREAD_PYTHON : 0;
    if (presence != PYTHON_KNOWN)
        return false;
    process.sources = python_sources_new();
    python_sources_choose(process.sources, subject->pid, start_unix_ns(subject->pid));
    process.places = g_hash_table_new_full(hash_place, places_equal, g_free, NULL);
    process.tids = g_hash_table_new(NULL, NULL);
    subject->python = g_memdup2(&process, sizeof process);
    return true;
}

void python_detach(struct subject *subject)
{
    if (!subject->python)
        return;
    python_sources_free(subject->python->sources);
    g_hash_table_unref(subject->python->places);
    g_hash_table_unref(subject->python->tids);
    g_clear_pointer(&subject->python, g_free);
}

/* A thread that is in several interpreters, or is starting another, goes by the state that has
 * frames. */
static void list_threads(struct subject *subject)
{
    struct python_process *process = subject->python;
    process->listed_at_ns = monotonic_ns();
    g_hash_table_remove_all(process->tids);
    for (struct python_thread thread = {0};
         python_next_thread(&process->layout, &process->memory, &thread);) {
        struct task *task = subject_task(subject, thread_of_descriptor(subject, thread.id));
        struct python_frame frame;
        if (!task)
            continue;
        g_hash_table_insert(process->tids, (void *)thread.state, GINT_TO_POINTER(task->own_tid));
        if (task->python.listed_at_ns == process->listed_at_ns &&
            python_walk(&process->layout, &process->memory, task->python.state, thread.id, &frame,
                        1, &(bool){false}) > 0)
            continue;
        task->python = (struct python_identity){thread.state, thread.id, process->listed_at_ns};
    }
}

static bool name_frame(struct python_store *store, struct python_process *process,
                       const struct python_frame *frame, struct python_call *call)
{
    struct known_place place = {0};
    if (!python_place_of(&process->layout, &process->memory, frame, &place.place))
        return false;
    struct known_place *known = g_hash_table_lookup(process->places, &place);
    struct segment_code code;
    if (!known && (g_hash_table_size(process->places) >= MOST_PLACES ||
                   !python_name_place(&process->layout, &process->memory, &place.place, &code)))
        return false;
    if (!known) {
        place.frame = python_frame_of(process->sources, &code, store->strings);
        g_hash_table_add(process->places, known = g_memdup2(&place, sizeof place));
    }
    /* Field by field, since its padding is compared too. */
    call->frame.function = known->frame.function;
    call->frame.file = known->frame.file;
    call->frame.module = known->frame.module;
    call->frame.line = known->frame.line;
    call->is_entry = frame->is_entry;
    return true;
}

/* Takes the stack. */
static const struct python_stack *intern(struct python_store *store, struct sources *sources,
                                         struct python_stack *stack)
{
    const struct python_stack *known = g_hash_table_lookup(store->stacks, stack);
    if (known || stack->count == 0 || g_hash_table_size(store->stacks) >= MOST_STACKS) {
        g_free(stack);
        return known;
    }
    g_autofree char *wanted = python_wanted_lock(sources, stack->calls, stack->count);
    g_autoptr(GPtrArray) held = python_held_locks(sources, stack->calls, stack->count);
    stack->wanted = wanted ? g_string_chunk_insert_const(store->strings, wanted) : NULL;
    stack->held = g_ptr_array_new();
    for (guint i = 0; i < held->len; i++)
        g_ptr_array_add(stack->held, g_string_chunk_insert_const(store->strings, held->pdata[i]));
    g_hash_table_add(store->stacks, stack);
    return stack;
}

const struct python_stack *python_read_stack(struct python_store *store, struct subject *subject,
                                             struct task *task)
{
    struct python_process *process = subject->python;
    struct python_frame frames[MOST_FRAMES];
    bool is_cut = false;
    int count = 0;
    for (int tries = 0; count <= 0 && tries < 2; tries++) {
        if (tries && task->looks > 0 && monotonic_ns() - process->listed_at_ns < LIST_AGAIN_NS)
            break;
        if (tries)
            list_threads(subject);
        count = python_walk(&process->layout, &process->memory, task->python.state, task->python.id,
                            frames, MOST_FRAMES, &is_cut);
    }
    if (count <= 0)
        return NULL;
    struct python_stack *stack = g_malloc0(sizeof *stack + (size_t)count * sizeof *stack->calls);
    while (stack->count < (size_t)count &&
           name_frame(store, process, &frames[stack->count], &stack->calls[stack->count]))
        stack->count++;
    stack->is_cut = is_cut || stack->count < (size_t)count;
    return intern(store, process->sources, stack);
}

/* Its last holder and whether it is locked lie before the condition, whose words glibc has moved.
 */
int32_t python_gil_owner(const struct subject *subject, uint64_t word)
{
    struct {
        uint64_t last_holder;
        int32_t is_locked, unused;
    } head;
    static const uint64_t distances[] = {24 + 40, 24 + 32};
    for (size_t i = 0; subject->python && i < G_N_ELEMENTS(distances); i++) {
        if (address_space_read(&subject->space, (word & ~UINT64_C(7)) - distances[i], &head,
                               sizeof head) < sizeof head)
            continue;
        int32_t tid =
            GPOINTER_TO_INT(g_hash_table_lookup(subject->python->tids, (void *)head.last_holder));
        if (tid && (head.is_locked == 0 || head.is_locked == 1))
            return head.is_locked ? tid : OWNER_NONE;
    }
    return OWNER_UNKNOWN;
}
