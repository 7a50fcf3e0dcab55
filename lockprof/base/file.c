#include "lockprof/base/file.h"

#include "lockprof/base/memory.h"
#include "lockprof/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    MAX_LINKS = 40
};

static bool is_standard_stream(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

/* Returns 0 or an error number. */
static int read_to_end(int fd, size_t limit_bytes, GString *content)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if ((size_t)status.st_size > limit_bytes)
            return EFBIG;
        g_string_truncate(g_string_set_size(content, (size_t)status.st_size), 0); /* makes room */
    }
    while (content->len <= limit_bytes) {
        char block[READ_BYTES];
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
        if (size <= 0)
            return size < 0 ? errno : 0;
        g_string_append_len(content, block, size);
    }
    return EFBIG;
}

GBytes *file_read(const char *path, size_t limit_bytes, GError **error)
{
    int fd = is_standard_stream(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail(error, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GString) content = g_string_new(NULL);
    int problem = read_to_end(fd, limit_bytes, content);
    close(fd);
    if (problem == EFBIG)
        fail(error, "cannot read %s: it is larger than the limit of %s", path,
             human_bytes((double)limit_bytes).text);
    else if (problem)
        fail(error, "cannot read %s: %s", path, g_strerror(problem));
    return problem ? NULL : g_string_free_to_bytes(g_steal_pointer(&content));
}

static bool cannot_write(const char *path, int problem, GError **error)
{
    return fail(error, "cannot write %s: %s", path, g_strerror(problem));
}

static bool is_in_procfs(const char *directory)
{
    struct statfs system;
    return statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The file that a rename should replace, at the end of any links; NULL to write in place. */
static char *find_target(const char *path)
{
    /* Links are followed by hand only if the kernel would follow them (fs.protected_symlinks). */
    struct stat status;
    if (stat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno != ENOENT)
        return NULL;
    g_autofree char *target = g_strdup(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *link = g_file_read_link(target, NULL);
        if (!link)
            return g_steal_pointer(&target);
        /* /dev/stdout leads through /proc to a file that someone else has open. */
        g_autofree char *directory = g_path_get_dirname(target);
        if (is_in_procfs(directory))
            return NULL;
        g_free(target);
        target = link[0] == '/' ? g_strdup(link) : g_build_filename(directory, link, NULL);
    }
    return NULL;
}

static int open_beside_target(struct output *output)
{
    struct stat old;
    bool exists = stat(output->target, &old) == 0;
    if (exists ? access(output->target, W_OK) != 0 : !output->target[0])
        return -1;
    g_autofree char *directory = g_path_get_dirname(output->target);
    g_autofree char *temporary = g_build_filename(directory, ".lockprof-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, exists ? 0600 : 0666);
    if (fd < 0)
        return -1;
    if (exists)
        fchmod(fd, old.st_mode & 0777);
    output->temporary = g_steal_pointer(&temporary);
    memory_remove_if_exhausted(output->temporary);
    return fd;
}

/* Our own standard output is shared, not reopened: it has an offset, and may be a socket. */
static int open_in_place(const char *path)
{
    struct stat wanted, own;
    if (stat(path, &wanted) == 0 && fstat(STDOUT_FILENO, &own) == 0 &&
        wanted.st_dev == own.st_dev && wanted.st_ino == own.st_ino)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}

static void output_discard(struct output *output)
{
    memory_remove_if_exhausted(NULL);
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    g_free(output->path);
    g_free(output->target);
    g_free(output->temporary);
    *output = (struct output){0};
}

bool output_open(struct output *output, const char *path, GError **error)
{
    if (is_standard_stream(path)) {
        *output = (struct output){.stream = stdout, .path = g_strdup("to standard output")};
        return true;
    }
    *output = (struct output){.path = g_strdup(path), .target = find_target(path)};
    int fd = output->target ? open_beside_target(output) : open_in_place(path);
    output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (output->stream)
        return true;
    cannot_write(path, errno, error);
    if (fd >= 0)
        close(fd);
    output_discard(output);
    return false;
}

void output_buffer_amply(const struct output *output)
{
    static char buffer[1 << 18];
    setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
}

bool output_commit(struct output *output, GError **error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    if (written && output->temporary)
        written =
            fsync(fileno(output->stream)) == 0 && rename(output->temporary, output->target) == 0;
    memory_remove_if_exhausted(NULL);
    if (written)
        g_clear_pointer(&output->temporary, g_free);
    else
        cannot_write(output->path, errno ? errno : EIO, error);
    output_discard(output);
    return written;
}

bool file_make_own_directory(const char *path, mode_t mode, GError **error)
{
    if (mkdir(path, mode) != 0 && errno != EEXIST)
        return fail(error, "cannot make %s: %s", path, g_strerror(errno));
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) || access(path, W_OK) != 0)
        return fail(error, "%s is not a directory of yours alone", path);
    return true;
}

bool file_check_writable(const char *path, GError **error)
{
    /* Opening a pipe would wait for its reader, and closing it would end the reader's input. */
    struct stat status;
    if (!is_standard_stream(path) && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return access(path, W_OK) == 0 || cannot_write(path, errno, error);
    struct output output;
    if (!output_open(&output, path, error))
        return false;
    output_discard(&output);
    return true;
}

bool file_write(const char *path, const void *data, size_t size, GError **error)
{
    struct output output;
    if (!output_open(&output, path, error))
        return false;
    if (size)
        fwrite(data, 1, size, output.stream);
    return output_commit(&output, error);
}
