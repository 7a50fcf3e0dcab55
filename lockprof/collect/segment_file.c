#include "lockprof/collect/segment_file.h"

#include "lockprof/collect/segment_v1.h"
#include "shim/contract/runtime_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far above any real segment's, and low enough to read into memory. */
#define TABLE_LIMIT_BYTES (64 << 20)

/* The links in map_files and in our own fd are the kernel's. Any other could have been planted. */
static int link_policy(const char *path)
{
    return g_regex_match_simple("^/proc/([0-9]+/map_files/[0-9a-f-]+|self/fd/[0-9]+)$", path, 0, 0)
               ? 0
               : O_NOFOLLOW;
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

/* All or nothing. `offset` counts from the start of the segment. */
static bool read_bytes(const struct segment_file *file, size_t offset, void *data, size_t size)
{
    return size == 0 ||
           pread(file->fd, data, size, (off_t)(file->offset + offset)) == (ssize_t)size;
}

static bool is_sound(const struct segment_layout *layout)
{
    for (int i = 0; i < TABLE_COUNT; i++) {
        const struct segment_table_layout *table = &layout->tables[i];
        uint64_t record_size = MAX(table->record_size, segment_layout.tables[i].record_size);
        if (table->capacity * record_size > TABLE_LIMIT_BYTES ||
            table->offset + (uint64_t)table->capacity * table->record_size > layout->size)
            return false;
    }
    const size_t room = G_SIZEOF_MEMBER(struct segment_header, control_room) -
                        offsetof(struct segment_control, tunables);
    return layout->tunables_size <= room &&
           offsetof(struct tunables, sampler) + layout->sampler_options_size <=
               layout->tunables_size;
}

static bool read_layout(struct segment_file *file)
{
    if (file->version == 1) {
        file->layout = segment_v1_layout;
        return true;
    }
    return read_bytes(file, offsetof(struct segment, layout), &file->layout, sizeof file->layout) &&
           is_sound(&file->layout);
}

static bool identify(struct segment_file *file, const struct segment_info *info, off_t size,
                     struct segment_header *header, GError **error)
{
    if (!read_bytes(file, 0, header, offsetof(struct segment_header, counts)) ||
        header->magic != SEGMENT_MAGIC)
        return fail(error, "%s is not a segment, or its process did not finish making it",
                    info->path);
    if (header->version < 1 || header->version > SEGMENT_VERSION)
        return fail(error,
                    "%s is a segment of version %u, and this lockprof reads up to version %d; use "
                    "the lockprof that came with the process's shim",
                    info->path, header->version, SEGMENT_VERSION);
    file->version = header->version;
    file->id = header->id;
    if (!read_layout(file) || (file->offset == 0 && size < file->layout.size) ||
        !segment_file_read_header(file, header))
        return fail(error, "%s has been cut short or overwritten", info->path);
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
    if (!identify(file, info, status.st_size, header, error)) {
        segment_file_close(file);
        return false;
    }
    return true;
}

void segment_file_close(struct segment_file *file)
{
    close(file->fd);
    file->fd = -1;
}

bool segment_file_read_records(const struct segment_file *file, enum segment_table table,
                               uint32_t count, void *records)
{
    const struct segment_table_layout *theirs = &file->layout.tables[table];
    size_t own_size = segment_layout.tables[table].record_size, their_size = theirs->record_size;
    if (their_size == own_size)
        return read_bytes(file, theirs->offset, records, count * own_size);

    g_autofree char *stored = g_malloc(count * their_size);
    if (!read_bytes(file, theirs->offset, stored, count * their_size))
        return false;
    memset(records, 0, count * own_size);
    for (size_t i = 0; stored && i < count; i++)
        memcpy((char *)records + i * own_size, stored + i * their_size, MIN(own_size, their_size));
    return true;
}

bool segment_file_read_header(const struct segment_file *file, struct segment_header *header)
{
    char stored[SEGMENT_V1_HEADER_BYTES];
    if (file->version == 1 && read_bytes(file, 0, stored, sizeof stored))
        segment_v1_convert_header(stored, header);
    else if (file->version == 1 || !read_bytes(file, 0, header, sizeof *header))
        return false;
    return header->magic == SEGMENT_MAGIC && header->id == file->id;
}

bool segment_file_has_live_host(const struct segment_file *file)
{
    struct segment_header header;
    return file->offset ? segment_file_read_header(file, &header) : runtime_dir_is_held(file->fd);
}
