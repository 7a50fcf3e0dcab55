#include "lockprof/observe/other_holders.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sem.h>
#include <sys/stat.h>

enum {
    MOST_NAMES = 1024,
    MOST_USERS = 64,
    STAT_THREADS = 18,
    REST_FACTOR = 200, /* a search of all processes is followed by a rest so many times as long */
};

#define LONGEST_SEARCH_NS (20 * MILLISECOND_NS)

/* A descriptor of a file that some thread has waited for. */
struct user {
    uint64_t inode;
    int32_t pid, fd;
};

struct other_holders {
    GHashTable *stacks; /* by their marker */
    GArray *users;
    int64_t rests_until_ns;
};

struct other_holders *other_holders_new(void)
{
    struct other_holders holders = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    g_array_new(FALSE, FALSE, sizeof(struct user)), 0};
    return g_memdup2(&holders, sizeof holders);
}

void other_holders_free(struct other_holders *holders)
{
    g_hash_table_unref(holders->stacks);
    g_array_unref(holders->users);
    g_free(holders);
}

static char *read_of(int32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static void add_users(GArray *users, int32_t pid, uint64_t inode)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(path, 0, NULL);
    for (const char *fd;
         descriptors && users->len < MOST_USERS && (fd = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(path, fd, NULL);
        struct statx status;
        if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO, &status) == 0 &&
            status.stx_ino == inode)
            g_array_append_vals(users, &(struct user){inode, pid, (int32_t)strtol(fd, NULL, 10)},
                                1);
    }
}

/* Not by /proc/locks, to read which holds up every lock of a file on the machine. */
static void search(struct other_holders *holders, uint64_t inode)
{
    int64_t began_ns = monotonic_ns();
    if (began_ns < holders->rests_until_ns)
        return;
    for (guint i = holders->users->len; i-- > 0;)
        if (g_array_index(holders->users, struct user, i).inode == inode || i >= MOST_USERS / 2)
            g_array_remove_index_fast(holders->users, i);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && monotonic_ns() - began_ns < LONGEST_SEARCH_NS &&
                           (name = g_dir_read_name(processes));)
        if (g_ascii_isdigit(name[0]))
            add_users(holders->users, (int32_t)strtol(name, NULL, 10), inode);
    holders->rests_until_ns = began_ns + REST_FACTOR * (monotonic_ns() - began_ns);
}

/* A child shares the locks of descriptors that it inherits, so the one that is listed leads. */
static int32_t holder_among(const GArray *users, int32_t waiter, uint64_t inode)
{
    int32_t found = 0;
    for (guint i = 0; i < users->len; i++) {
        struct user user = g_array_index(users, struct user, i);
        if (user.inode != inode || user.pid == waiter)
            continue;
        g_autofree char *name = g_strdup_printf("fdinfo/%d", user.fd),
                        *text = read_of(user.pid, name);
        g_autofree char *file = g_strdup_printf(":%" PRIu64 " ", inode),
                        *own = g_strdup_printf(" %d ", user.pid);
        const char *line = strstr(text, "\nlock:");
        if (line && strstr(line, file) && (!found || strstr(line, own)))
            found = user.pid;
    }
    return found;
}

static const struct seen_stack *stack_named(struct other_holders *holders, int32_t pid,
                                            const char *command)
{
    g_autofree char *name = g_strdup_printf("process %s (%d)", command, pid);
    struct seen_stack *stack = g_hash_table_lookup(holders->stacks, name);
    if (!stack && g_hash_table_size(holders->stacks) < MOST_NAMES) {
        stack = g_memdup2(
            &(struct seen_stack){.marker = name, .reason = UNKNOWN_HOLDER_COUNT, .entry = ""},
            sizeof *stack);
        g_hash_table_insert(holders->stacks, g_steal_pointer(&name), stack);
    }
    return stack ?: &ownerless_stack;
}

void find_other_holder(struct other_holders *holders, const struct subject *subject,
                       const struct look *waiter, struct holder *holder)
{
    int32_t pid = waiter->lock.kind == LOCK_SYSV
                      ? semctl((int)waiter->call.arguments[0], (int)waiter->file_id, GETPID)
                      : holder_among(holders->users, subject->pid, waiter->file_id);
    if (!pid && waiter->lock.kind == LOCK_FILE) {
        search(holders, waiter->file_id);
        pid = holder_among(holders->users, subject->pid, waiter->file_id);
    }
    *holder = (struct holder){.stack = &ownerless_stack, .call = ""};
    if (pid <= 0 || pid == subject->pid)
        return;
    g_autofree char *command = g_strchomp(read_of(pid, "comm")), *stat = read_of(pid, "stat");
    const char *threads = proc_stat_field(stat, STAT_THREADS), *state = proc_stat_field(stat, 1);
    if (!threads)
        return;
    holder->pid = pid;
    holder->stack = stack_named(holders, pid, command);
    g_strlcpy(holder->name, command, sizeof holder->name);
    /* Which of several threads has it, and so what that one does, cannot be told. */
    if (strtol(threads, NULL, 10) == 1) {
        holder->tid = pid;
        holder->state = state[1] == 'R' ? STATE_RUNNING : STATE_WAITING;
    }
}
