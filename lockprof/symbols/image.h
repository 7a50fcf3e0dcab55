/* The open files of one module, with their symbol table and debug information. */
#ifndef LOCKPROF_SYMBOLS_IMAGE_H
#define LOCKPROF_SYMBOLS_IMAGE_H

#include "lockprof/symbols/debug_info.h"
#include "lockprof/symbols/locate.h"
#include "lockprof/symbols/symtab.h"

struct image {
    struct symtab *symtab;   /* NULL if there is none */
    struct debug_info *info; /* likewise */
    bool is_stripped; /* `symtab` has only what the module exports, and what `mini_file` adds */
    GError *gap;      /* a sentence on debug information that could not be had, or NULL */
    struct elf_file *binary;
    struct elf_file *debug_file;
    struct elf_file *shared_file;
    struct elf_file *mini_file;
    Dwarf *dwarf;
    Dwarf *shared_dwarf;
    GHashTable *common_targets; /* of its calls; made on demand */
};

/* Fails if no file of that build is found. The message continues the module's path. */
struct image *image_open(const struct module_identity *identity, GError **error);
void image_close(struct image *image);

/* What names it lacks and why, as a sentence to be freed with g_free; or NULL. */
char *image_describe_gap(const struct image *image, const char *path);

/* True if one of its files was overwritten. */
bool image_changed(const struct image *image);

#endif
