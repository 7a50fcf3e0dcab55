#include "lockprof/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

enum {
    MAP_FROM_BYTES = 16 << 20,
    MOST_SECTIONS = 1 << 16,
    COMPRESSED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
};

static const uint64_t MOST_BYTES_IN_MEMORY = 2ULL << 30;

/* Reading one of the kernel's own files can have effects. Those outside sysfs have no size. */
static bool is_plain_file(int handle, const struct stat *status)
{
    struct statfs system;
    return S_ISREG(status->st_mode) && fstatfs(handle, &system) == 0 &&
           system.f_type != SYSFS_MAGIC && system.f_type != PROC_SUPER_MAGIC;
}

/* Merely opening a device or a FIFO can block or act, so look before opening. */
int plain_file_open(const char *path, struct stat *status, GError **error)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    int fd = -1;
    if (handle < 0 || fstat(handle, status) != 0) {
        fail(error, "cannot be opened (%s)", g_strerror(errno));
    } else if (!is_plain_file(handle, status)) {
        fail(error, "is not a regular file");
    } else {
        g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", handle);
        fd = open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            fail(error, "cannot be opened (%s)", g_strerror(errno));
    }
    if (handle >= 0)
        close(handle);
    return fd;
}

/* Mapping saves memory and time, but whoever can truncate the file could end us with SIGBUS. */
static bool should_map(const struct stat *status)
{
    return status->st_size >= MAP_FROM_BYTES && !(status->st_mode & (S_IWGRP | S_IWOTH)) &&
           (status->st_uid == 0 || status->st_uid == geteuid());
}

/* Checked before libelf sees the file, since it allocates for every section that is claimed. */
static bool has_plausible_header(int fd)
{
    Elf64_Ehdr header;
    Elf64_Shdr first = {0}; /* holds the number of sections if the header cannot */
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_phnum == PN_XNUM)
        return false;
    if (header.e_shnum == 0 && header.e_shoff != 0)
        return pread(fd, &first, sizeof first, (off_t)header.e_shoff) == sizeof first &&
               first.sh_size <= MOST_SECTIONS;
    return true;
}

static const char *section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    const char *name = NULL;
    if (elf_getshdrstrndx(file->elf, &names) == 0)
        name = elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

/* What a compressed section claims to grow to; 0 for any other. */
static uint64_t inflated_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    struct __attribute__((packed)) {
        char magic[4];
        uint64_t big_endian_size;
    } old;
    Elf64_Chdr standard;
    off_t start = (off_t)header->sh_offset;
    if (pread(file->fd, &old, sizeof old, start) == sizeof old && memcmp(old.magic, "ZLIB", 4) == 0)
        return GUINT64_FROM_BE(old.big_endian_size);
    if ((header->sh_flags & SHF_COMPRESSED) &&
        pread(file->fd, &standard, sizeof standard, start) == sizeof standard)
        return standard.ch_size;
    return 0;
}

static bool fits_in_memory(const struct elf_file *file)
{
    uint64_t total = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        total += MIN(inflated_bytes(file, &header), MOST_BYTES_IN_MEMORY);
        if (!should_map(&file->status))
            total += MIN(header.sh_size, MOST_BYTES_IN_MEMORY);
    }
    return total < MOST_BYTES_IN_MEMORY;
}

static bool begin_elf(struct elf_file *file, GError **error)
{
    elf_version(EV_CURRENT);
    if (has_plausible_header(file->fd))
        file->elf =
            elf_begin(file->fd, should_map(&file->status) ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    if (!file->elf)
        return fail(error, "is not an ELF file");
    return fits_in_memory(file) || fail(error, "would take more than 2 GiB to read");
}

struct elf_file *elf_file_open(const char *path, GError **error)
{
    struct elf_file *file = g_new0(struct elf_file, 1);
    file->path = g_strdup(path);
    file->fd = plain_file_open(path, &file->status, error);
    if (file->fd >= 0 && begin_elf(file, error))
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open_again(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return elf_file_open(path, NULL);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file);
}

static bool is_on_mount_of(const struct elf_file *file, const char *path)
{
    struct statx own, other;
    return statx(file->fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &own) == 0 &&
           statx(AT_FDCWD, path, 0, STATX_MNT_ID, &other) == 0 &&
           own.stx_mask & other.stx_mask & STATX_MNT_ID && own.stx_mnt_id == other.stx_mnt_id;
}

bool elf_file_pins_mount(const struct elf_file *file)
{
    return !is_on_mount_of(file, "/") && !is_on_mount_of(file, ".");
}

int elf_file_copy(const struct elf_file *file, off_t most_bytes)
{
    off_t size = file->status.st_size, done = 0;
    int fd = size <= most_bytes ? memfd_create("copy", MFD_CLOEXEC) : -1;
    while (fd >= 0 && done < size) {
        if (sendfile(fd, file->fd, &done, (size_t)(size - done)) <= 0) {
            close(fd);
            return -1;
        }
    }
    return fd;
}

bool elf_file_changed(const struct elf_file *file)
{
    struct stat now;
    return file && (fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size ||
                    memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}

bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t size)
{
    const void *own;
    ssize_t own_size = dwelf_elf_gnu_build_id(file->elf, &own);
    return size == 0 || (own_size == (ssize_t)size && memcmp(own, build_id, size) == 0);
}

bool elf_file_has_crc(const struct elf_file *file, uint32_t crc)
{
    unsigned char block[1 << 16];
    uLong sum = 0;
    ssize_t size;
    for (off_t at = 0; (uint64_t)at < MOST_BYTES_IN_MEMORY; at += size) {
        size = pread(file->fd, block, sizeof block, at);
        if (size <= 0)
            return sum == crc;
        sum = crc32(sum, block, (uInt)size);
    }
    return false;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            strcmp(section_name(file, &header), name) == 0)
            return section;
    return NULL;
}

bool elf_file_section_is_zstd(const struct elf_file *file, const char *name)
{
    Elf_Scn *section = elf_file_section(file, name);
    GElf_Chdr header;
    return section && gelf_getchdr(section, &header) && header.ch_type == COMPRESSED_WITH_ZSTD;
}
