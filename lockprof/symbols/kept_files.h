/* Files that are kept open, since their paths may lead nowhere once their process has ended. */
#ifndef LOCKPROF_SYMBOLS_KEPT_FILES_H
#define LOCKPROF_SYMBOLS_KEPT_FILES_H

#include "lockprof/symbols/elf_file.h"
#include "lockprof/symbols/module_identity.h"

/* Clear it, then free it with g_free. */
struct kept_files *kept_files_new(void);
void kept_files_clear(struct kept_files *kept);

/* Keeps what a live process has loaded. When there are too many, the longest unseen go. */
void kept_files_add_process(struct kept_files *kept, int32_t pid);

/* Keeps a module's file that the caller has open anyway. */
void kept_files_add(struct kept_files *kept, const struct elf_file *file,
                    const struct module_identity *identity);

/* The file with the module's build id, or without one the only file that had its path; or NULL. */
struct elf_file *kept_file_open(const struct module_identity *identity);

/* Likewise a debug file that only the process could see. */
struct elf_file *kept_debug_file_open(const struct module_identity *identity);

#endif
