#include "shim/system/sqlite.h"

#include "shim/runtime/thread.h"

enum {
    WAL_WRITER = 120,
    WAL_END = 129,
    PENDING = 0x40000000,
    RESERVED = PENDING + 1,
    READERS_END = PENDING + 512,
    MOST_WRITERS = 16,
};

bool sqlite_is_here;

/* Each is a thread's id above a descriptor, or 0. */
static uint64_t writers[MOST_WRITERS];
static int latest_fd = -1;
static uintptr_t busy_site;

static __thread struct {
    uint32_t site;
    uint8_t delays;
} sleeper __attribute__((tls_model("initial-exec")));

enum sqlite_step sqlite_step_of(const struct flock *range)
{
    off_t start = range->l_start, length = range->l_len;
    bool is_in_log =
        start >= WAL_WRITER && start < WAL_END && length > 0 && length <= WAL_END - start;
    if (range->l_whence != SEEK_SET || !(is_in_log || (start >= PENDING && start < READERS_END)))
        return SQLITE_NOT_ITS;
    if (range->l_type == F_WRLCK && (start == WAL_WRITER || start == RESERVED) && length == 1)
        return SQLITE_BEGINS_WRITING;
    if (range->l_type == F_UNLCK && (start == WAL_WRITER || (start == PENDING && length == 2)))
        return SQLITE_ENDS_WRITING;
    return SQLITE_READING;
}

void sqlite_note_begun(int fd)
{
    sqlite_note_ended(fd);
    store_relaxed(sqlite_is_here, true);
    store_relaxed(latest_fd, fd);
    for (int i = 0; i < MOST_WRITERS; i++) {
        uint64_t vacant = 0;
        if (__atomic_compare_exchange_n(&writers[i], &vacant,
                                        (uint64_t)(self.tid ?: -1) << 32 | (uint32_t)fd, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return;
    }
}

void sqlite_note_ended(int fd)
{
    for (int i = 0; i < MOST_WRITERS; i++)
        if (load_relaxed(writers[i]) && (int)load_relaxed(writers[i]) == fd)
            store_relaxed(writers[i], 0);
}

/* Its handler is known by its first delays. Those that teach this go unrecorded, once. */
bool sqlite_is_busy_handler(uintptr_t site, uint64_t length_ns)
{
    static const uint64_t delays_ns[] = {1000000, 2000000, 5000000};
    if (load_relaxed(busy_site) == site)
        return true;
    uint8_t delays = sleeper.site == (uint32_t)site && length_ns == delays_ns[sleeper.delays]
                         ? sleeper.delays + 1
                         : length_ns == delays_ns[0];
    sleeper.site = (uint32_t)site;
    sleeper.delays = delays % 3;
    if (delays == 3)
        store_relaxed(busy_site, site);
    return delays == 3;
}

int sqlite_database_in_use(int last_fd)
{
    int fd = -1, count = 0;
    for (int i = 0; i < MOST_WRITERS; i++) {
        uint64_t writer = load_relaxed(writers[i]);
        if (writer && (int)writer == last_fd)
            return last_fd;
        if (writer && (int32_t)(writer >> 32) != self.tid) {
            fd = (int)writer;
            count++;
        }
    }
    return count == 1 ? fd : last_fd >= 0 || count ? last_fd : load_relaxed(latest_fd);
}
