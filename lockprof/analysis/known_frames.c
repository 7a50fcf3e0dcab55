#include "lockprof/analysis/known_frames.h"

#include "lockprof/base/names.h"

#include <fnmatch.h>

/* Further out, a known function is running a callback rather than sleeping. Inlined ones count. */
#define FRAMES_FROM_LEAF 16

/* Names are matched without parameters and template arguments. The first entry that fits wins. */
static const struct known_frame table[] = {
    {"*Mutex*::lock_contended*", GROUP_LOCK, "a Rust Mutex"},
    {"*RwLock*::read_contended*", GROUP_LOCK, "a Rust RwLock"},
    {"*RwLock*::write_contended*", GROUP_LOCK, "a Rust RwLock"},
    {"*std::*Once*::call*", GROUP_LOCK, "a Rust Once"},
    {"*std::*Condvar*::wait*", GROUP_IDLE, "a Rust Condvar"},
    {"std::thread::park*", GROUP_IDLE, "a parked Rust thread"},
    {"*std::*Parker*::park*", GROUP_IDLE, "a parked Rust thread"},
    {"*parking_lot::*::lock*_slow*", GROUP_LOCK, "a parking_lot lock"},
    {"*parking_lot::*::wait_for_readers*", GROUP_LOCK, "a parking_lot lock"},
    {"*parking_lot::*::wait_until_internal*", GROUP_IDLE, "a parking_lot Condvar"},

    {"absl::*Mutex::LockSlow*", GROUP_LOCK, "an Abseil Mutex"},
    {"absl::*CondVar::WaitCommon*", GROUP_IDLE, "an Abseil CondVar"},
    {"absl::*Mutex::AwaitCommon*", GROUP_IDLE, "an Abseil condition"},
    {"*SpinLockDelay*", GROUP_LOCK, "a SpinLock of Abseil or tcmalloc"},
    {"*SpinLock::SlowLock*", GROUP_LOCK, "a SpinLock of Abseil or tcmalloc"},
    {"folly::*::futexWaitForZeroBits*", GROUP_LOCK, "a folly SharedMutex"},
    {"folly::*LifoSem*::*wait*", GROUP_IDLE, "a folly thread pool"},
    {"tbb::*::wait_on_address*", GROUP_LOCK, "a TBB mutex"},
    {"tbb::*::private_worker::run*", GROUP_IDLE, "TBB's thread pool"},
    {"Q*Mutex::lockInternal*", GROUP_LOCK, "a Qt mutex"},

    {"__cxa_guard_acquire", GROUP_LOCK, "the guard of a static local"},
    {"std::*::_M_futex_wait_until*", GROUP_IDLE, "a C++ future"},
    {"std::latch::*wait", GROUP_OTHER, "a C++ latch"},
    {"std::*barrier<>::*wait", GROUP_OTHER, "a C++ barrier"},

    {"g_mutex_lock*", GROUP_LOCK, "a GLib mutex"},
    {"g_cond_wait*", GROUP_IDLE, "a GLib condition"},
    {"GOMP_critical*_start", GROUP_LOCK, "an OpenMP critical section"},
    {"gomp_mutex_lock_slow", GROUP_LOCK, "an OpenMP lock"},
    {"omp_set*_lock*", GROUP_LOCK, "an OpenMP lock"},
    {"gomp_*barrier_wait*", GROUP_OTHER, "an OpenMP barrier"},

    {"*srw_*::wait_and_lock*", GROUP_LOCK, "an InnoDB latch"},
    {"ssux_lock_impl<>::??_wait*", GROUP_LOCK, "an InnoDB latch"},
    {"sync_array_wait_event*", GROUP_LOCK, "an InnoDB latch"},
    {"lock_wait", GROUP_LOCK, "an InnoDB row lock"},
    {"tpool::*::wait_for_tasks*", GROUP_IDLE, "MariaDB's thread pool"},
    {"rocksdb::WriteThread::*AwaitState*", GROUP_LOCK, "RocksDB's write queue"},
    {"rocksdb::ThreadPoolImpl::Impl::BGThread", GROUP_IDLE, "RocksDB's thread pool"},
    {"LWLockAcquire*", GROUP_LOCK, "a PostgreSQL LWLock"},
    {"LWLockWaitForVar", GROUP_LOCK, "a PostgreSQL LWLock"},

    {"take_gil*", GROUP_LOCK, "Python's GIL"},
    {"drop_gil*", GROUP_LOCK, "Python's GIL"},
    {"PyEval_RestoreThread", GROUP_LOCK, "Python's GIL"},
    {"PyEval_AcquireThread", GROUP_LOCK, "Python's GIL"},
    {"ObjectMonitor::*[eE]nter*", GROUP_LOCK, "a Java monitor"},
    {"ObjectMonitor::wait*", GROUP_IDLE, "Java's Object.wait"},
    {"Parker::park*", GROUP_IDLE, "a parked Java thread"},
    {"Monitor::wait*", GROUP_IDLE, "a thread of the JVM itself"},
    {"WorkerThread::run*", GROUP_IDLE, "a pool of workers"},
};

/* Go's block profile has these beside its mutexes. They park a goroutine, and never a thread. */
static const char *const go_waits[] = {"runtime.chan",    "runtime.select",     "reflect.chan",
                                       "reflect.rselect", "sync.(*WaitGroup).", "sync.(*Cond)."};

/* A stripped program hides the known frame, so some are told by the kind and a named caller. */
static const struct {
    const char *what; /* as in the table, or else NULL */
    enum lock_kind kind;
    const char *caller;
    const char *remedy;
} remedies[] = {
    {"Python's GIL",
     .remedy = "one thread runs Python at a time. Use processes, or code that releases the GIL."},
    {"RocksDB's write queue",
     .remedy = "writers queue behind one leader. Write in larger batches, or sync less often."},
    {"an InnoDB row lock",
     .remedy = "transactions want the same rows. Commit sooner, or spread the hot rows."},
    {NULL, LOCK_CONDITION, "handler::ha_*",
     "this is usually a row lock. Commit sooner, or spread the hot rows."},
    {NULL, LOCK_SEMAPHORE, "_PyEval_EvalFrameDefault",
     "this is a Lock of the Python code, whose frames are not seen. Try --by thread."},
};

struct known_frames {
    const struct profile *profile;
    int8_t *entries; /* for each frame: 1 + its entry, -1 if it has none, 0 until asked */
};

G_STATIC_ASSERT(G_N_ELEMENTS(table) < INT8_MAX);

const struct known_frame *known_frame_of(const char *function)
{
    g_autofree char *name = name_shorten(function);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (fnmatch(table[i].pattern, name, 0) == 0)
            return &table[i];
    return NULL;
}

const struct known_frame *known_frame_of_lock(const struct profile_lock *lock)
{
    return lock->kind == LOCK_CONDITION && is_in_python_runtime(lock) ? known_frame_of("take_gil")
                                                                      : NULL;
}

bool is_in_python_runtime(const struct profile_lock *lock)
{
    return g_str_has_prefix(lock->name, "_PyRuntime");
}

bool is_go_wait_for_no_lock(const char *leaf)
{
    for (size_t i = 0; i < G_N_ELEMENTS(go_waits); i++)
        if (g_str_has_prefix(leaf, go_waits[i]))
            return true;
    return false;
}

static bool has_caller(const struct profile *profile, uint32_t stack, const char *pattern)
{
    const struct profile_stack *frames = profile_stack_at(profile, stack);
    for (uint32_t i = 0; i < MIN(frames->depth, FRAMES_FROM_LEAF); i++) {
        uint32_t frame = frames->frames[frames->depth - 1 - i];
        if (fnmatch(pattern, profile_frame_at(profile, frame)->function, 0) == 0)
            return true;
    }
    return false;
}

const char *known_remedy(const struct profile *profile, const struct row_key *waiter)
{
    const struct profile_lock *lock = profile_lock_at(profile, waiter->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++)
        if (remedies[i].what ? g_str_has_suffix(lock->reason, remedies[i].what)
                             : lock->kind == remedies[i].kind &&
                                   has_caller(profile, waiter->stack, remedies[i].caller))
            return remedies[i].remedy;
    return NULL;
}

struct known_frames *known_frames_new(const struct profile *profile)
{
    struct known_frames *known = g_new(struct known_frames, 1);
    *known = (struct known_frames){profile, g_new0(int8_t, profile->frames->len)};
    return known;
}

void known_frames_free(struct known_frames *known)
{
    g_free(known->entries);
    g_free(known);
}

const struct known_frame *known_frame_in(struct known_frames *known, uint32_t stack)
{
    const struct profile_stack *frames = profile_stack_at(known->profile, stack);
    for (uint32_t i = 0; i < MIN(frames->depth, FRAMES_FROM_LEAF); i++) {
        uint32_t frame = frames->frames[frames->depth - 1 - i];
        int8_t *entry = &known->entries[frame];
        if (!*entry) {
            const struct known_frame *found =
                known_frame_of(profile_frame_at(known->profile, frame)->function);
            *entry = (int8_t)(found ? 1 + (found - table) : -1);
        }
        if (*entry > 0)
            return &table[*entry - 1];
    }
    return NULL;
}
