#include "lockprof/base/known_names.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>
#include <sys/syscall.h>

/* Most entries leave most fields out. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define JVM "libjvm.so"
#define STDLIB MODULE_PYTHON_LIBRARY
#define SQL_SERVER "mariadbd* mysqld* libmariadbd.so* ha_innodb.so"
#define ENTRIES(...) ((const struct known_name[]){__VA_ARGS__, {0}})

// clang-format off
static const struct known_name *const table[KNOWLEDGE_COUNT] = {
    [KNOWN_SLEEP] = ENTRIES(
        {"*Mutex*::lock_contended*", GROUP_LOCK, "a Rust Mutex"},
        {"*RwLock*::read_contended* *RwLock*::write_contended*", GROUP_LOCK, "a Rust RwLock"},
        {"*std::*Once*::call*", GROUP_LOCK, "a Rust Once"},
        {"*std::*Condvar*::wait*", GROUP_IDLE, "a Rust Condvar"},
        {"std::thread::park* *std::*Parker*::park*", GROUP_IDLE, "a parked Rust thread"},
        {"*parking_lot::*::lock*_slow* *parking_lot::*::wait_for_readers*", GROUP_LOCK,
         "a parking_lot lock"},
        {"*parking_lot::*::wait_until_internal*", GROUP_IDLE, "a parking_lot Condvar"},
        {"absl::*Mutex::LockSlow*", GROUP_LOCK, "an Abseil Mutex"},
        {"absl::*CondVar::WaitCommon*", GROUP_IDLE, "an Abseil CondVar"},
        {"absl::*Mutex::AwaitCommon*", GROUP_IDLE, "an Abseil condition"},
        {"*SpinLockDelay* *SpinLock::SlowLock*", GROUP_LOCK, "a SpinLock of Abseil or tcmalloc"},
        {"folly::*::futexWaitForZeroBits*", GROUP_LOCK, "a folly SharedMutex"},
        {"folly::*LifoSem*::*wait*", GROUP_IDLE, "a folly thread pool"},
        {"tbb::*::wait_on_address*", GROUP_LOCK, "a TBB mutex"},
        {"tbb::*::private_worker::run*", GROUP_IDLE, "TBB's thread pool"},
        {"Q*Mutex::lockInternal*", GROUP_LOCK, "a Qt mutex"},
        {"cxa_guard_acquire", GROUP_LOCK, "the guard of a static local"},
        {"std::*::_M_futex_wait_until*", GROUP_IDLE, "a C++ future"},
        {"std::latch::*wait", GROUP_OTHER, "a C++ latch"},
        {"std::*barrier<>::*wait", GROUP_OTHER, "a C++ barrier"},
        {"g_mutex_lock*", GROUP_LOCK, "a GLib mutex"},
        {"g_cond_wait*", GROUP_IDLE, "a GLib condition"},
        {"GOMP_critical*_start", GROUP_LOCK, "an OpenMP critical section"},
        {"gomp_mutex_lock_slow omp_set*_lock*", GROUP_LOCK, "an OpenMP lock"},
        {"gomp_*barrier_wait*", GROUP_OTHER, "an OpenMP barrier"},
        {"*srw_*::wait_and_lock* ssux_lock_impl<>::??_wait* sync_array_wait_event*", GROUP_LOCK,
         "an InnoDB latch", .modules = SQL_SERVER},
        {"lock_wait", GROUP_LOCK, "an InnoDB row lock",
         "transactions want the same rows. Commit sooner, or spread the hot rows.", SQL_SERVER},
        {"tpool::*::wait_for_tasks*", GROUP_IDLE, "MariaDB's thread pool", .modules = SQL_SERVER},
        {"rocksdb::WriteThread::*AwaitState*", GROUP_LOCK, "RocksDB's write queue",
         "writers queue behind one leader. Write in larger batches, or sync less often."},
        {"rocksdb::ThreadPoolImpl::Impl::BGThread", GROUP_IDLE, "RocksDB's thread pool"},
        {"LWLockAcquire* LWLockWaitForVar", GROUP_LOCK, "a PostgreSQL LWLock",
         .modules = "postgres* postmaster"},
        {"take_gil* drop_gil*", GROUP_LOCK, "Python's GIL",
         "one thread runs Python at a time. Use processes, or code that releases the GIL."},
        {"PyMutex_Lock* PyCriticalSection*", GROUP_LOCK, "a lock inside Python", .is_primitive = true},
        {"PyEvent_Wait*", GROUP_IDLE, "a Python event"},
        {"Event.wait Thread.join Thread._wait_for_tstate_lock shutdown", GROUP_IDLE,
         "a wait for an event, or for a thread to end", .modules = STDLIB "threading.py"},
        {"Barrier.*", GROUP_OTHER, "a Python barrier", .modules = STDLIB "threading.py"},
        {"worker Future.result Future.exception", GROUP_IDLE, "a Python pool or future",
         .modules = STDLIB "concurrent/*"},
        {"*Queue.get Queue._feed Pool._handle_* worker", GROUP_IDLE, "a Python pool",
         .modules = STDLIB "multiprocessing/*"},
        {"ObjectMonitor::*[eE]nter*", GROUP_LOCK, "a Java monitor", .modules = JVM},
        {"ObjectMonitor::wait*", GROUP_IDLE, "Java's Object.wait", .modules = JVM},
        {"Parker::park*", GROUP_IDLE, "a parked Java thread", .modules = JVM},
        {"Monitor::wait* WorkerThread::run*", GROUP_IDLE, "a thread of the JVM itself",
         .modules = JVM}),

    /* A stripped program hides the function that sleeps. */
    [KNOWN_CALLER] = ENTRIES(
        {"handler::ha_*", LOCK_CONDITION, .modules = SQL_SERVER,
         .remedy = "this is usually a row lock. Commit sooner, or spread the hot rows."}),

    [KNOWN_GO_WAIT] = ENTRIES(
        {"runtime.chan* runtime.select* reflect.chan* reflect.rselect* sync.(?WaitGroup).* "
         "sync.(?Cond).*"}),

    /* The first are the parts of such libraries that take locks of their own. */
    [KNOWN_WRAPPER] = ENTRIES(
        {"std::locale* std::ios_base* std::basic_ios* std::basic_ostream* std::basic_filebuf* "
         "std::pmr::synchronized_pool_resource* std::io::* std::env::*", false},
        /* A lambda that is a thread's whole function is compiled into it. */
        {"std::thread::_State_impl<>::_M_run", false},
        {"std::* gnu_cxx::* gthread_* glibcxx_* pthread_* sync.* runtime.* internal/sync.* core::* "
         "lock_api::* parking_lot* absl::* AbslInternal* tbb::* CRYPTO_THREAD_* g_mutex_* g_cond_* "
         "g_rw_lock_* g_rec_mutex_* os::Platform* PlatformEvent::* PlatformMonitor::* PGSemaphore* "
         "futex* sys_futex* SpinLock::* base::internal::SpinLock*", true}),

    [KNOWN_THREAD_START] = ENTRIES(
        {"start_thread clone clone3 libc_start_call_main libc_start_main "
         "execute_native_thread_routine libc.so.6+* libstdc++.so.*"}),

    [KNOWN_PRIMITIVE] = ENTRIES(
        {"lll_lock_wait_private", PRIMITIVE_GLIBC},
        {"pthread_mutex_*lock* mtx_lock mtx_timedlock", PRIMITIVE_MUTEX},
        {"pthread_rwlock_*rdlock*", PRIMITIVE_READ_LOCK},
        {"pthread_rwlock_*wrlock*", PRIMITIVE_WRITE_LOCK},
        {"pthread_cond_*wait* cnd_wait cnd_timedwait", PRIMITIVE_CONDITION},
        {"sem_wait sem_timedwait sem_clockwait new_sem_wait*", PRIMITIVE_SEMAPHORE},
        {"pthread_barrier_wait", PRIMITIVE_BARRIER},
        {"pthread_*join* thrd_join", PRIMITIVE_JOIN},
        {"syscall", PRIMITIVE_SYSCALL}),

    [KNOWN_GLIBC_LOCK] = ENTRIES(
        {"dl_* dlopen dlclose dlsym dlvsym dladdr*", .what = "glibc loader lock",
         "dlopen, dlsym, backtraces and C++ exceptions take it; look symbols up once, and keep "
         "these off hot paths."},
        {"malloc* free cfree calloc realloc* memalign posix_memalign aligned_alloc valloc "
         "mallinfo* libc_malloc* libc_free libc_calloc libc_realloc int_malloc int_free* "
         "mid_memalign* arena_get* Zd[la]Pv* Zn[wa]m*", .what = "glibc malloc arena lock",
         "Allow more arenas (MALLOC_ARENA_MAX), allocate less often, or use jemalloc or tcmalloc."},
        {"IO_* *printf* *scanf* puts fputs fputc putc putchar fwrite fread fflush fgets fgetc getc "
         "getchar getline getdelim flockfile fopen* fdopen fclose fseek* ftell* feof ferror perror",
         true, "glibc stdio stream lock",
         "Threads share a FILE; give each its own, or format into a buffer and write that once."},
        {"localtime* gmtime* mktime* timegm timelocal tzset tz_convert strftime* ctime*",
         .what = "glibc time zone lock",
         "localtime_r, gmtime_r and mktime share one lock; convert once a second and keep the "
         "result."},
        {"rand random srand srandom initstate setstate", .what = "glibc random lock",
         "rand and random share one state; use rand_r, random_r or a generator for each thread."},
        {"*syslog* openlog closelog", .what = "glibc syslog lock",
         "syslog holds it while it writes; log less, or through one thread."},
        {"getpw* getgr* gethost* getserv* getaddrinfo nss_* res_*",
         .what = "glibc name service lock", "Look users and hosts up once, and keep the answers."},
        {"setlocale newlocale duplocale freelocale *gettext iconv_open iconv_close",
         .what = "glibc locale lock", "Make locales and iconv descriptors once, and keep them."},
        {"pthread_create* nptl_*", .what = "glibc thread start-up lock",
         "Keep threads in a pool instead of starting them for each task."}),

    [KNOWN_IO_CALL] = ENTRIES(
        {"read readv pread* write writev pwrite* fsync fdatasync msync send* recv* open open64 "
         "openat* close fflush ftruncate* rename unlink"}),
    [KNOWN_WORK_CALL] = ENTRIES({"accept accept4 epoll_*wait*"}),
    [KNOWN_INTERPRETER] = ENTRIES({"PyEval_EvalFrameDefault*"}),
    [KNOWN_PYTHON_INSIDES] = ENTRIES(
        {.modules = "python python[23]* libpython* " STDLIB "* _queue.cpython* _ctypes.cpython* "
                    "_multiprocessing.cpython*"},
        {"Py[A-Z]*_* Py_*"}),
    [KNOWN_SLEEP_CALL] = ENTRIES({"sleep usleep nanosleep* clock_nanosleep* thrd_sleep"}),
    [KNOWN_POLL_CALL] = ENTRIES({"poll poll_chk libc_poll"}),

    [KNOWN_BUSY_HANDLER] = ENTRIES({"sqliteDefaultBusyCallback*"}, {.modules = "libsqlite3.so*"}),
    [KNOWN_KERNEL_LOCK] = ENTRIES(
        {"vm_mmap_pgoff* vm_munmap* do_mprotect_pkey* *sys_mincore* *sys_brk* *sys_mremap* "
         "do_madvise* madvise_lock* lock_mm_and_find_vma*", .what = "the kernel's mmap_lock"},
        {"ext4_*_write_iter* generic_file_write_iter* shmem_file_write_iter* ovl_write_iter* "
         "xfs_ilock* btrfs_inode_lock*", true, "the kernel's inode lock"},
        {"fdget_pos*", true, "the kernel's file position lock"},
        {"rwsem_down_*", .what = "a lock in the kernel"}),
    [KNOWN_KERNEL_SLEEP] = ENTRIES(
        {"hrtimer_nanosleep* do_nanosleep*", SYS_clock_nanosleep},
        {"ep_poll* do_epoll_wait*", SYS_epoll_pwait},
        {"do_poll* do_sys_poll* do_select* poll_schedule_timeout*", SYS_ppoll},
        {"inet_csk_accept*", SYS_accept},
        {"do_wait do_sigtimedwait* sigsuspend*", SYS_waitid},
        {"pipe_read* anon_pipe_read* unix_stream_read* unix_stream_data_wait* sk_wait_data*",
         SYS_read},
        {"pipe_write* anon_pipe_write*", SYS_write},
        {"locks_lock_inode_wait* fcntl_setlk*", SYS_flock}),

    [KNOWN_ACQUISITION] = ENTRIES(
        {"*rdlock* *shared_lock* *lock_shared* *Read*Lock* *read_lock*", MODE_READ},
        {"*_lock *::lock *_timedlock *_clocklock *wrlock *Lock *_enter *::lock_guard* "
         "*::unique_lock* *::scoped_lock*", MODE_EXCLUSIVE}),

    [KNOWN_GIL_HOME] = ENTRIES({"PyRuntime* GIL GIL?(*"}),

    /* rpm and dpkg leave a file that they replaced with a suffix to its name. */
    [KNOWN_SYSTEM_MODULE] = ENTRIES(
        {.modules = "libc.so* libc-2.*.so* libpthread*.so* ld-musl-*", .value = ROLE_LIBC},
        {.modules = "ld-linux* ld-2.*.so*", .value = ROLE_LOADER},
        {.modules = "liblockprof-shim*", .value = ROLE_SHIM}),

    [KNOWN_RUNTIME_MODULE] = ENTRIES({.modules = "libc.so* libpthread.so* libstdc++.so*"}),

    /* A name in brackets stands for a runtime that is linked into the program. */
    [KNOWN_BLIND_SPOT] = ENTRIES(
        {.modules = "libgomp*",
         .what = "It uses OpenMP (libgomp), whose locks spin, and then sleep where only the "
                 "observer can see."},
        {.modules = "libomp.so* libiomp5*",
         .what = "It uses LLVM's OpenMP, whose locks and barriers spin: that looks like running, "
                 "not waiting."},
        {.modules = "libtbb.so*",
         .what = "It uses TBB, whose spin_mutex never sleeps: that looks like running, not "
                 "waiting."},
        {.modules = "libboost_fiber*",
         .what = "It uses Boost.Fiber, whose locks put no thread to sleep and are not seen."},
        {.modules = "libgo.so* (go)",
         .what = "It runs Go, whose locks put no thread to sleep, so their waits are not here. Use "
                 "Go's own mutex profile, which 'lockprof report' reads."},
        {.modules = JVM, .value = true,
         .what = "It runs a JVM, where a thread that waits for a java.util.concurrent lock looks "
                 "idle and Java's frames are not seen. Flight Recorder sees both."},
        {.modules = "node libnode.so*", .value = true,
         .what = "It runs Node, where a task that waits puts no thread to sleep, and JavaScript's "
                 "frames are not seen. Use node --cpu-prof and the event loop's delay."},
        {.modules = "libruby*", .value = true,
         .what = "It runs Ruby, whose Mutex and VM lock are not told from idle threads, and whose "
                 "frames are not seen. Vernier sees them."},
        {.modules = "beam.smp", .value = true,
         .what = "It runs Erlang, whose processes wait without a thread that sleeps. Use lcnt and "
                 "msacc."},
        {.modules = "(tokio)",
         .what = "It runs tokio, whose async locks put no thread to sleep, so their waits are not "
                 "here."}),
};
// clang-format on

static bool is_among(const char *name, const char *patterns)
{
    char pattern[64];
    for (const char *at = patterns; at && *at;) {
        size_t length = strcspn(at, " ");
        if (*at == *name || *at == '*') {
            g_strlcpy(pattern, at, MIN(length + 1, sizeof pattern));
            if (fnmatch(pattern, name, 0) == 0)
                return true;
        }
        at += length + (at[length] == ' ');
    }
    return !patterns;
}

const struct known_name *known_name(enum knowledge kind, const char *function, const char *module)
{
    function += strspn(function, "_");
    function += g_str_has_prefix(function, "GI_") ? 2 + strspn(function + 2, "_") : 0;
    g_autofree char *unversioned = g_strndup(function, strcspn(function, "@"));
    for (const struct known_name *entry = table[kind]; entry->functions || entry->modules; entry++)
        if (is_among(module, entry->modules) && is_among(unversioned, entry->functions))
            return entry;
    return NULL;
}

int known_value(enum knowledge kind, const char *function, const char *module)
{
    const struct known_name *entry = known_name(kind, function, module);
    return entry ? entry->value : 0;
}
