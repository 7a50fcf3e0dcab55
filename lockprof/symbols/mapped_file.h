/* Opens what a live process has loaded, whatever has become of the path. */
#ifndef LOCKPROF_SYMBOLS_MAPPED_FILE_H
#define LOCKPROF_SYMBOLS_MAPPED_FILE_H

#include "lockprof/symbols/elf_file.h"
#include "lockprof/symbols/module_identity.h"

struct mapped_file {
    uint64_t start, first_end; /* of its first mapping */
    char *file_id, *path;      /* as in struct proc_mapping */
    bool is_executable;        /* in any of its mappings */
};

void mapped_file_clear(void *file);

/* The files whose code the process has loaded: a GArray of struct mapped_file. */
GArray *mapped_files_of(int32_t pid);

/*
 * The file itself, or else a copy from memory. Of `wanted`, the pid counts, and the build id if it
 * has one. NULL if neither can be had.
 */
struct elf_file *mapped_file_open(const struct mapped_file *mapped,
                                  const struct module_identity *wanted);

#endif
