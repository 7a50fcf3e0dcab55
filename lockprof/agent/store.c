#include "lockprof/agent/store.h"

#include "lockprof/agent/record.h"
#include "lockprof/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define STATE_FILE "state"
#define LOCK_TRIES 20
#define LOCK_PAUSE_US 50000

/* The first uncommitted spool number, and the bookmarks. Writing this file is the commit. */
static const struct record_format format = {"state", 1, "(t" BOOKMARKS_TYPE ")", NULL};

char *store_default_directory(const char *runtime_dir)
{
    g_autofree char *absolute = g_canonicalize_filename(runtime_dir, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, absolute, -1);
    const char *from_systemd = g_getenv("STATE_DIRECTORY");
    g_autofree char *in_home = g_build_filename(g_get_user_state_dir(), "lockprof", NULL);
    g_autofree char *homeless = g_strdup_printf("/var/tmp/lockprof-%u", geteuid());
    const char *parent = in_home;
    if (from_systemd && *from_systemd && !strchr(from_systemd, ':'))
        parent = from_systemd;
    else if (g_mkdir_with_parents(in_home, 0700) != 0 &&
             file_make_own_directory(homeless, 0700, NULL))
        parent = homeless;
    return g_strdup_printf("%s/agent-%.12s", parent, digest);
}

/* It waits a moment, for an agent that has been killed but is not quite gone. */
static bool lock_directory(struct store *store, const char *directory, GError **error)
{
    if (g_mkdir_with_parents(directory, 0700) != 0 ||
        (store->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail(error, "cannot use the state directory %s: %s; choose one with --state-dir",
                    directory, g_strerror(errno));
    for (int i = 0; i < LOCK_TRIES; i++, g_usleep(LOCK_PAUSE_US))
        if (flock(store->lock_fd, LOCK_EX | LOCK_NB) == 0)
            return true;
    return fail(error, "another agent is using %s; stop it, or give this one its own --state-dir",
                directory);
}

static void remove_half_written_states(const char *directory)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_regex_match_simple("^" STATE_FILE "\\.[A-Z0-9]{6}$", name, G_REGEX_RAW, 0))
            unlink(path);
    }
}

static bool load_state(struct store *store, uint64_t *first_uncommitted, GError **error)
{
    g_autoptr(GError) cause = NULL;
    enum record_fault fault;
    g_autoptr(GVariant) state = record_read(&format, store->state_path, &fault, &cause);
    if (state) {
        g_variant_get(state, "(t@" BOOKMARKS_TYPE ")", first_uncommitted, &store->bookmarks);
        return true;
    }
    if (fault != RECORD_MISSING)
        return fail(error, "%s%s", cause->message,
                    fault == RECORD_DAMAGED
                        ? "; if you remove it, every segment is counted again from its start"
                        : "");
    *first_uncommitted = SPOOL_KEEP_ALL;
    store->bookmarks = g_variant_ref_sink(g_variant_new(BOOKMARKS_TYPE, NULL));
    return true;
}

static bool save_state(const struct store *store, GVariant *bookmarks, GError **error)
{
    g_autoptr(GBytes) packed =
        record_pack(&format, g_variant_new("(t@" BOOKMARKS_TYPE ")",
                                           spool_next_number(store->spool), bookmarks));
    return record_write(store->state_path, packed, error);
}

struct store *store_open(const char *directory, uint64_t spool_limit_bytes, GError **error)
{
    struct store *store = g_new0(struct store, 1);
    store->lock_fd = -1;
    store->state_path = g_build_filename(directory, STATE_FILE, NULL);
    g_autofree char *spool_directory = g_build_filename(directory, "spool", NULL);
    uint64_t first_uncommitted = 0;
    if (lock_directory(store, directory, error) && load_state(store, &first_uncommitted, error)) {
        remove_half_written_states(directory);
        store->spool = spool_open(spool_directory, spool_limit_bytes, first_uncommitted, error);
    }
    /* With a state from the start, even the first spool file is known to be committed or not. */
    if (store->spool &&
        (first_uncommitted != SPOOL_KEEP_ALL || save_state(store, store->bookmarks, error)))
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    spool_close(store->spool);
    g_clear_pointer(&store->bookmarks, g_variant_unref);
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    g_free(store->state_path);
    g_free(store);
}

bool store_commit(struct store *store, const GPtrArray *batches, GVariant *bookmarks,
                  GError **error)
{
    if (batches->len == 0 && g_variant_equal(bookmarks, store->bookmarks))
        return true;
    bool committed =
        spool_write(store->spool, batches, error) && save_state(store, bookmarks, error);
    spool_settle(store->spool, committed);
    if (committed) {
        g_variant_unref(store->bookmarks);
        store->bookmarks = g_variant_ref(bookmarks);
    }
    return committed;
}
