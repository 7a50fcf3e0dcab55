#include "lockprof/symbols/imports.h"

#include "lockprof/symbols/memory_copy.h"

static const char *symbol_name(Elf *elf, size_t table_index, uint64_t index)
{
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!index || !table || !gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static const char *search(const struct elf_file *file, const char *section_name, uint64_t slot)
{
    Elf_Scn *section = elf_file_section(file, section_name);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == slot)
            return symbol_name(file->elf, header.sh_link, GELF_R_SYM(relocation.r_info));
    return NULL;
}

static bool lies_in(const struct elf_file *file, const char *section_name, uint64_t address)
{
    Elf_Scn *section = elf_file_section(file, section_name);
    GElf_Shdr header;
    return section && gelf_getshdr(section, &header) && address - header.sh_addr < header.sh_size;
}

const char *import_at_slot(const struct elf_file *file, uint64_t slot)
{
    /* A copy from memory has no sections to tell by. */
    if (!is_memory_copy(file) && !lies_in(file, ".got", slot) && !lies_in(file, ".got.plt", slot))
        return NULL;
    return search(file, ".rela.plt", slot) ?: search(file, ".rela.dyn", slot);
}
