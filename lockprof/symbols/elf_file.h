/* An ELF file at a path that anyone may have written. */
#ifndef LOCKPROF_SYMBOLS_ELF_FILE_H
#define LOCKPROF_SYMBOLS_ELF_FILE_H

#include "lockprof/base/error.h"

#include <gelf.h>
#include <sys/stat.h>

struct elf_file {
    Elf *elf;
    char *path;
    int fd;
    struct stat status;
};

/* A descriptor to read a regular file with, or -1. An error's message is as elf_file_open's. */
int plain_file_open(const char *path, struct stat *status, GError **error);

/* Opens regular files only. An error's message continues the file's name: "is not an ELF file". */
struct elf_file *elf_file_open(const char *path, GError **error);

/* The same for the file behind a descriptor, which stays the caller's. */
struct elf_file *elf_file_open_again(int fd);
void elf_file_close(struct elf_file *file);

/* Whether it is on a mount that a host may want to unmount, which fails while the file is open. */
bool elf_file_pins_mount(const struct elf_file *file);

enum {
    MOST_COPIED_BYTES = 256 << 20 /* by one user of copies */
};

/* A descriptor of a copy in memory, or -1. */
int elf_file_copy(const struct elf_file *file, off_t most_bytes);

/* True if it was overwritten in place since it was opened. It must not be read again then. */
bool elf_file_changed(const struct elf_file *file);

/* An empty build id matches any file: a host cannot always find one that is there. */
bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t size);
bool elf_file_has_crc(const struct elf_file *file, uint32_t crc);

/* NULL if there is no such section with contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

/* False once libelf has expanded it, which only its newer builds can. */
bool elf_file_section_is_zstd(const struct elf_file *file, const char *name);

#endif
