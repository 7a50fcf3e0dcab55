/* A program or library that an observed process has loaded. */
#ifndef LOCKPROF_OBSERVE_CODE_FILE_H
#define LOCKPROF_OBSERVE_CODE_FILE_H

#include "lockprof/base/known_names.h"
#include "lockprof/symbols/elf_file.h"
#include "lockprof/symbols/symbols.h"

#include <elfutils/libdw.h>

struct code_file {
    /* These never change, so any thread may read them. */
    struct module_identity identity;
    enum code_role role;
    unsigned machine; /* EM_X86_64, EM_AARCH64, or EM_NONE for any other */
    bool is_go;
    uint64_t first_address, end_address; /* what it occupies, as the file has it */

    struct elf_file *file; /* NULL for the vDSO */
    Elf *elf;
    void *image; /* of the vDSO */
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    struct symtab *symtab;
    GHashTable *sites;          /* what call_sites.h has found out, by offset */
    GHashTable *acquisitions;   /* the same for acquisitions.h */
    GHashTable *python_symbols; /* made on demand */
};

/* An address as its file has it. `file` is NULL for an address that is in none. */
struct location {
    struct code_file *file;
    uint64_t offset;
};

/* Takes `file`, which process `pid` loaded from `path`. */
struct code_file *code_file_new(struct elf_file *file, const char *path, int32_t pid);

/* Every process of one kernel has the same vDSO, so this copies ours. NULL if there is none. */
struct code_file *code_file_new_vdso(void);
void code_file_free(struct code_file *code);

/* The unwind table's row for an offset, or NULL. Free it with free. */
Dwarf_Frame *code_file_frame(struct code_file *code, uint64_t offset);

/* The offset of an exported symbol whose name begins with Py or _Py, or 0. */
uint64_t code_file_python_symbol(struct code_file *code, const char *name);

/* The function at `location`, as its symbol has it; "" if there is none. */
const char *location_symbol(struct location location);

/* For a return address, how far it is from the start of its function; 0 without a symbol. */
uint64_t location_bytes_into_function(struct location location);

#endif
