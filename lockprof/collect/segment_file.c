#include "lockprof/collect/segment_file.h"

#include "shim/contract/runtime_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The links in map_files are the kernel's. Any other could have been planted. */
static int link_policy(const char *path)
{
    return g_regex_match_simple("^/proc/[0-9]+/map_files/[0-9a-f-]+$", path, 0, 0) ? 0 : O_NOFOLLOW;
}

/* Looks before it opens, since merely opening a device or a FIFO can act or block. */
static int open_regular(const char *path, int access, struct stat *status)
{
    int flags = g_str_has_prefix(path, "/proc/") ? link_policy(path) : O_NOFOLLOW;
    int handle = open(path, O_PATH | O_CLOEXEC | flags);
    if (handle < 0)
        return -errno;
    int fd = -EINVAL;
    if (fstat(handle, status) == 0 && S_ISREG(status->st_mode)) {
        char same_file[32];
        g_snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", handle);
        fd = open(same_file, access | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0 && errno == ENOENT) /* /proc is missing, or is another pid namespace's */
            fd = open(path, access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
        if (fd < 0)
            fd = -errno;
    }
    close(handle);
    return fd;
}

static bool check_header(const struct segment_file *file, const struct segment_info *info,
                         off_t size, struct segment_header *header, GError **error)
{
    if (!segment_file_read(file, 0, header, sizeof *header) || header->magic != SEGMENT_MAGIC)
        return fail(error, "%s is not a segment, or its process did not finish making it",
                    info->path);
    if (header->version != SEGMENT_VERSION)
        return fail(error,
                    "%s is a segment of version %u, and this lockprof reads version %d; use the "
                    "lockprof that came with the process's shim",
                    info->path, header->version, SEGMENT_VERSION);
    if (file->offset == 0 && size < (off_t)sizeof(struct segment))
        return fail(error, "%s has been cut short", info->path);
    if (info->id != 0 && header->id != info->id)
        return fail(error, "%s is not the segment of process %d", info->path, info->pid);
    return true;
}

bool segment_file_open(struct segment_file *file, const struct segment_info *info, int access,
                       struct segment_header *header, GError **error)
{
    struct stat status = {0};
    int fd = open_regular(info->path, access, &status);
    if (fd < 0)
        return fail(error, "cannot open the segment %s: %s%s", info->path,
                    fd == -EINVAL ? "it is not a regular file" : g_strerror(-fd),
                    fd == -EACCES ? "; run as the user of its process, or as root" : "");
    *file = (struct segment_file){.fd = fd, .offset = info->offset, .uid = status.st_uid};
    if (!check_header(file, info, status.st_size, header, error)) {
        segment_file_close(file);
        return false;
    }
    file->id = header->id;
    return true;
}

void segment_file_close(struct segment_file *file)
{
    close(file->fd);
    file->fd = -1;
}

bool segment_file_read(const struct segment_file *file, size_t offset, void *data, size_t size)
{
    return size == 0 ||
           pread(file->fd, data, size, (off_t)(file->offset + offset)) == (ssize_t)size;
}

bool segment_file_read_header(const struct segment_file *file, struct segment_header *header)
{
    return segment_file_read(file, 0, header, sizeof *header) && header->magic == SEGMENT_MAGIC &&
           header->id == file->id;
}

bool segment_file_has_live_host(const struct segment_file *file)
{
    struct segment_header header;
    return file->offset ? segment_file_read_header(file, &header) : runtime_dir_is_held(file->fd);
}
