#include "lockprof/observe/code_file.h"

#include "lockprof/base/path.h"
#include "lockprof/symbols/symtab.h"

#include <elfutils/libdwelf.h>
#include <link.h>
#include <sys/auxv.h>

static struct code_file *describe(Elf *elf, const char *path)
{
    struct code_file *code = g_new0(struct code_file, 1);
    code->elf = elf;
    code->identity.path = g_strdup(path);
    code->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    code->acquisitions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    code->eh_frame = dwarf_getcfi_elf(elf);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
        (header.e_machine == EM_X86_64 || header.e_machine == EM_AARCH64))
        code->machine = header.e_machine;
    GElf_Phdr part;
    for (int i = 0; gelf_getphdr(elf, i, &part); i++) {
        if (part.p_type != PT_LOAD)
            continue;
        if (!code->end_address)
            code->first_address = part.p_vaddr - part.p_offset;
        code->end_address = MAX(code->end_address, part.p_vaddr + part.p_memsz);
    }
    return code;
}

struct code_file *code_file_new(struct elf_file *file, const char *path, int32_t pid)
{
    struct code_file *code = describe(file->elf, path);
    code->file = file;
    code->role = known_value(KNOWN_SYSTEM_MODULE, "", file_name_of(path));
    code->is_go = elf_file_section(file, ".go.buildinfo");
    code->identity.pid = pid;
    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &build_id);
    if (size > 0) {
        code->identity.build_id = g_memdup2(build_id, (size_t)size);
        code->identity.build_id_size = (size_t)size;
    }
    return code;
}

struct code_file *code_file_new_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    void *image = g_memdup2(header, size);
    elf_version(EV_CURRENT);
    struct code_file *code = describe(elf_memory(image, size), "[vdso]");
    code->image = image;
    code->role = ROLE_KERNEL;
    return code;
}

void code_file_free(struct code_file *code)
{
    if (!code)
        return;
    g_hash_table_unref(code->sites);
    g_hash_table_unref(code->acquisitions);
    g_clear_pointer(&code->python_symbols, g_hash_table_unref);
    g_clear_pointer(&code->symtab, symtab_free);
    dwarf_cfi_end(code->eh_frame);
    dwarf_end(code->dwarf);
    if (code->file)
        elf_file_close(code->file);
    else
        elf_end(code->elf);
    g_free(code->image);
    g_free((void *)code->identity.path);
    g_free((void *)code->identity.build_id);
    g_free(code);
}

Dwarf_Frame *code_file_frame(struct code_file *code, uint64_t offset)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(code->eh_frame, offset, &frame) == 0)
        return frame;
    /* Code built without unwind tables has them among its debug information. */
    if (!code->dwarf && code->file && !code->is_go && elf_file_section(code->file, ".debug_frame"))
        code->dwarf = dwarf_begin_elf(code->elf, DWARF_C_READ, NULL);
    return dwarf_cfi_addrframe(dwarf_getcfi(code->dwarf), offset, &frame) == 0 ? frame : NULL;
}

static GHashTable *list_python_symbols(const struct code_file *code)
{
    GHashTable *symbols = g_hash_table_new(g_str_hash, g_str_equal);
    Elf_Scn *section = code->file && code->machine ? elf_file_section(code->file, ".dynsym") : NULL;
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        char *name = symbol.st_shndx == SHN_UNDEF
                         ? NULL
                         : elf_strptr(code->elf, header.sh_link, symbol.st_name);
        if (name && g_str_has_prefix(name + (name[0] == '_'), "Py"))
            g_hash_table_insert(symbols, name, (void *)symbol.st_value);
    }
    return symbols;
}

uint64_t code_file_python_symbol(struct code_file *code, const char *name)
{
    code->python_symbols = code->python_symbols ?: list_python_symbols(code);
    return (uint64_t)g_hash_table_lookup(code->python_symbols, name);
}

static bool find_symbol(struct location location, struct symbol *symbol)
{
    struct code_file *code = location.file;
    if (!code || !code->file)
        return false;
    if (!code->symtab)
        code->symtab = symtab_new(code->elf, elf_file_section(code->file, ".symtab")
                                                 ?: elf_file_section(code->file, ".dynsym"));
    return code->symtab && symtab_find(code->symtab, location.offset, symbol);
}

const char *location_symbol(struct location location)
{
    struct symbol symbol;
    return find_symbol(location, &symbol) ? symbol.name : "";
}

uint64_t location_bytes_into_function(struct location location)
{
    struct symbol symbol;
    bool found = find_symbol((struct location){location.file, location.offset - 1}, &symbol);
    return found ? location.offset - symbol.address : 0;
}
