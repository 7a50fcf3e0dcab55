#include "lockprof/symbols/kept_files.h"

#include "lockprof/base/proc.h"
#include "lockprof/symbols/locate.h"
#include "lockprof/symbols/mapped_file.h"
#include "lockprof/symbols/memory_copy.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    MOST_KEPT = 100,
};

struct kept_file {
    char *file_id; /* as in struct proc_mapping, or NULL. Once copied, a later file may get it. */
    struct timespec changed_at;
    int32_t pid; /* where it was last seen */
    char *path;
    uint8_t *build_id;
    size_t build_id_size;
    int fd, debug_fd; /* or -1 */
    off_t copied_bytes;
};

struct kept_files {
    GQueue files; /* the last seen first */
    off_t copied_bytes;
};

struct kept_files *kept_files_new(void)
{
    return g_new0(struct kept_files, 1);
}

static void drop_oldest(struct kept_files *kept)
{
    struct kept_file *file = g_queue_pop_tail(&kept->files);
    kept->copied_bytes -= file->copied_bytes;
    if (file->fd >= 0)
        close(file->fd);
    if (file->debug_fd >= 0)
        close(file->debug_fd);
    g_free(file->file_id);
    g_free(file->path);
    g_free(file->build_id);
    g_free(file);
}

void kept_files_clear(struct kept_files *kept)
{
    while (kept->files.length)
        drop_oldest(kept);
}

static struct kept_file *add_entry(struct kept_files *kept, const struct elf_file *file,
                                   const char *path)
{
    if (kept->files.length == MOST_KEPT)
        drop_oldest(kept);
    const void *build_id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &build_id);
    struct kept_file *entry = g_new(struct kept_file, 1);
    *entry = (struct kept_file){.path = proc_original_path(path),
                                .build_id_size = (size_t)MAX(size, 0),
                                .fd = -1,
                                .debug_fd = -1};
    entry->build_id = g_memdup2(build_id, entry->build_id_size);
    g_queue_push_head(&kept->files, entry);
    return entry;
}

static bool is_at(const struct elf_file *file, const char *path)
{
    struct stat here;
    return stat(path, &here) == 0 && here.st_dev == file->status.st_dev &&
           here.st_ino == file->status.st_ino;
}

static int hold(struct kept_files *kept, struct kept_file *entry, const struct elf_file *file)
{
    if (!elf_file_pins_mount(file))
        return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    int fd = elf_file_copy(file, MOST_COPIED_BYTES - kept->copied_bytes);
    entry->copied_bytes += fd >= 0 ? file->status.st_size : 0;
    kept->copied_bytes += fd >= 0 ? file->status.st_size : 0;
    return fd;
}

/* Without `file`, only the same process's mapping counts as the same. */
static bool see_again(struct kept_files *kept, const struct mapped_file *mapped, int32_t pid,
                      const struct elf_file *file)
{
    for (GList *link = kept->files.head; link; link = link->next) {
        struct kept_file *entry = link->data;
        if (g_strcmp0(entry->file_id, mapped->file_id) != 0)
            continue;
        bool is_same =
            !file ? entry->pid == pid
            : is_memory_copy(file)
                ? elf_file_has_build_id(file, entry->build_id, entry->build_id_size)
                : !memcmp(&entry->changed_at, &file->status.st_mtim, sizeof entry->changed_at);
        if (is_same) {
            entry->pid = pid;
            g_queue_unlink(&kept->files, link);
            g_queue_push_head_link(&kept->files, link);
            return true;
        }
    }
    return false;
}

static void add_mapped(struct kept_files *kept, const struct mapped_file *mapped, int32_t pid)
{
    if (see_again(kept, mapped, pid, NULL))
        return;
    /* The system's own files stay, and after an upgrade the next listing has them as deleted. */
    struct stat here;
    if (g_str_has_prefix(mapped->path, "/usr/") && stat(mapped->path, &here) == 0 &&
        here.st_ino == g_ascii_strtoull(strrchr(mapped->file_id, ' ') ?: "", NULL, 10))
        return;
    struct elf_file *file = mapped_file_open(mapped, &(struct module_identity){.pid = pid});
    if (!file || see_again(kept, mapped, pid, file)) {
        elf_file_close(file);
        return;
    }
    struct kept_file *entry = add_entry(kept, file, mapped->path);
    entry->file_id = g_strdup(mapped->file_id);
    entry->changed_at = file->status.st_mtim;
    entry->pid = pid;
    entry->fd = hold(kept, entry, file);
    struct module_identity identity = {entry->path, entry->build_id, entry->build_id_size,
                                       .pid = pid};
    struct elf_file *debug = is_at(file, entry->path) ? NULL : locate_debug_file(&identity, file);
    entry->debug_fd = debug ? hold(kept, entry, debug) : -1;
    elf_file_close(debug);
    elf_file_close(file);
}

void kept_files_add_process(struct kept_files *kept, int32_t pid)
{
    g_autoptr(GArray) files = mapped_files_of(pid);
    for (guint i = 0; i < MIN(files->len, MOST_KEPT); i++)
        add_mapped(kept, &g_array_index(files, struct mapped_file, i), pid);
}

static const struct kept_file *find(const struct module_identity *identity)
{
    const struct kept_file *found = NULL;
    for (GList *link = identity->kept ? identity->kept->files.head : NULL; link;
         link = link->next) {
        const struct kept_file *file = link->data;
        if (file->fd < 0 || file->build_id_size != identity->build_id_size)
            continue;
        bool has_path = strcmp(file->path, identity->path) == 0;
        if (!file->build_id_size && has_path && found)
            return NULL;
        bool has_build = file->build_id_size &&
                         memcmp(file->build_id, identity->build_id, file->build_id_size) == 0;
        if (has_build ? has_path || !found : has_path && !file->build_id_size)
            found = file;
    }
    return found;
}

void kept_files_add(struct kept_files *kept, const struct elf_file *file,
                    const struct module_identity *identity)
{
    struct module_identity here = *identity;
    here.kept = kept;
    if (!is_at(file, identity->path) && !find(&here))
        add_entry(kept, file, identity->path)->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

struct elf_file *kept_file_open(const struct module_identity *identity)
{
    const struct kept_file *file = find(identity);
    return file ? elf_file_open_again(file->fd) : NULL;
}

struct elf_file *kept_debug_file_open(const struct module_identity *identity)
{
    const struct kept_file *file = find(identity);
    return file && file->debug_fd >= 0 ? elf_file_open_again(file->debug_fd) : NULL;
}
