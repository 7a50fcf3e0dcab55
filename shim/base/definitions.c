#include "shim/base/definitions.h"

#include "shim/base/dynamic_section.h"
#include "shim/base/support.h"

#include <sys/auxv.h>

#define VERSION_IS_HIDDEN 0x8000

/* A library's dynamic symbols. Any part may be missing. */
struct symbols {
    const Elf64_Sym *table;
    const char *names;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
    const uint16_t *versions;
    const char *soname;
};

struct wanted {
    const char *name;
    uint32_t hash;
};

static struct symbols symbols_of(const struct link_map *library)
{
    struct symbols symbols = {0};
    const Elf64_Dyn *soname = NULL;
    for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const void *address = dynamic_address(library, entry);
        if (entry->d_tag == DT_SYMTAB)
            symbols.table = address;
        else if (entry->d_tag == DT_STRTAB)
            symbols.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            symbols.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            symbols.old_hash = address;
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = address;
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
    }
    symbols.soname = soname && symbols.names ? symbols.names + soname->d_un.d_val : "";
    return symbols;
}

static bool is_glibc(const struct symbols *symbols)
{
    return strcmp(symbols->soname, "libc.so.6") == 0 ||
           strcmp(symbols->soname, "libpthread.so.0") == 0;
}

/* Of several versions, the one that a program built today would get. */
static bool matches(const struct symbols *symbols, uint32_t index, const struct wanted *wanted)
{
    const Elf64_Sym *symbol = &symbols->table[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        strcmp(symbols->names + symbol->st_name, wanted->name) != 0)
        return false;
    return !symbols->versions || !(symbols->versions[index] & VERSION_IS_HIDDEN);
}

static uint32_t find_by_gnu_hash(const struct symbols *symbols, const struct wanted *wanted)
{
    const uint32_t *header = symbols->gnu_hash;
    uint32_t bucket_count = header[0], first_hashed = header[1], filter_words = header[2];
    const uint32_t *buckets = header + 4 + (size_t)filter_words * 2;
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[wanted->hash % bucket_count] : 0; index; index++) {
        uint32_t hash = hashes[index - first_hashed];
        if (hash >> 1 == wanted->hash >> 1 && matches(symbols, index, wanted))
            return index;
        if (hash & 1)
            break;
    }
    return 0;
}

/* The symbol's index, or 0. Few libraries have only the old table, which gives their count. */
static uint32_t find_symbol(const struct symbols *symbols, const struct wanted *wanted)
{
    if (!symbols->table || !symbols->names)
        return 0;
    if (symbols->gnu_hash)
        return find_by_gnu_hash(symbols, wanted);
    for (uint32_t index = 1; symbols->old_hash && index < symbols->old_hash[1]; index++)
        if (matches(symbols, index, wanted))
            return index;
    return 0;
}

static void *address_of(const struct link_map *library, const Elf64_Sym *symbol)
{
    void *address = (void *)(library->l_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
        return address;
    return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
}

/* The list is in the order of search, and the C library comes before anything that dlopen added. */
static void *search(const struct link_map *first, bool is_glibc_only, struct wanted wanted)
{
    wanted.hash = 5381;
    for (const char *letter = wanted.name; *letter; letter++)
        wanted.hash = wanted.hash * 33 + (unsigned char)*letter;

    int glibc_parts_left = 2;
    for (const struct link_map *library = first; library && glibc_parts_left > 0;
         library = library->l_next) {
        struct symbols symbols = symbols_of(library);
        uint32_t index = !is_glibc_only || is_glibc(&symbols) ? find_symbol(&symbols, &wanted) : 0;
        if (index)
            return address_of(library, &symbols.table[index]);
        glibc_parts_left -= is_glibc(&symbols);
    }
    return NULL;
}

void *definition_in_glibc(const char *name)
{
    return search(_r_debug.r_map, true, (struct wanted){name, 0});
}

void *definition_anywhere(const char *name)
{
    return search(_r_debug.r_map, false, (struct wanted){name, 0});
}

void *definition_after_shim(const char *name)
{
    const struct link_map *own = _r_debug.r_map;
    while (own && own->l_ld != _DYNAMIC)
        own = own->l_next;
    void *function = own ? search(own->l_next, false, (struct wanted){name, 0}) : NULL;
    return function ? function : definition_in_glibc(name);
}

bool definition_is_glibcs(const void *function)
{
    /* A library's code lies between its base and its dynamic section. */
    int glibc_parts_left = 2;
    for (const struct link_map *library = _r_debug.r_map; library && glibc_parts_left > 0;
         library = library->l_next) {
        struct symbols symbols = symbols_of(library);
        if (!is_glibc(&symbols))
            continue;
        if ((uintptr_t)function > library->l_addr && function < (const void *)library->l_ld)
            return true;
        glibc_parts_left--;
    }
    return false;
}
