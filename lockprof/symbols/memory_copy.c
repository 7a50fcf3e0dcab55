#include "lockprof/symbols/memory_copy.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define MARK ".from_memory" /* the copy's table of section names */

/* Reading a page makes the kernel load it for the process, so only what is needed is read. */
enum {
    MOST_PARTS = 32,
    MOST_TAGS = 512,
    MOST_NOTE_BYTES = 1024,
    MOST_CODE_BYTES = 4 << 20,
    MOST_TABLE_BYTES = 64 << 20,
    MOST_FILE_BYTES = 1 << 30,
};

/* Addresses are as the file has them. The process may have written anything. */
struct copy {
    int32_t pid;
    uint64_t bias;
    Elf64_Ehdr header;
    Elf64_Phdr parts[MOST_PARTS];
    Elf64_Dyn tags[MOST_TAGS];
    int fd;
    GArray *sections;
    GString *names;
};

static bool read_memory(int32_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    return process_vm_readv(pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static const Elf64_Phdr *first_part(const struct copy *copy, uint32_t type)
{
    for (const Elf64_Phdr *part = copy->parts; part < copy->parts + MOST_PARTS; part++)
        if (part->p_type == type)
            return part;
    return NULL;
}

/* Puts bytes where the file had them, up to the end of their segment. Returns how many. */
static uint64_t transfer(const struct copy *copy, uint64_t address, uint64_t size, uint64_t *offset)
{
    const Elf64_Phdr *part = copy->parts;
    while (part->p_type != PT_LOAD || address - part->p_vaddr >= part->p_filesz)
        if (++part == copy->parts + MOST_PARTS)
            return 0;
    *offset = part->p_offset + (address - part->p_vaddr);
    size = MIN(MIN(size, MOST_TABLE_BYTES), part->p_filesz - (address - part->p_vaddr));
    uint8_t block[1 << 16];
    for (uint64_t done = 0; done < size; done += sizeof block) {
        size_t length = MIN(size - done, sizeof block);
        if (!read_memory(copy->pid, copy->bias + address + done, block, length) ||
            pwrite(copy->fd, block, length, (off_t)(*offset + done)) != (ssize_t)length)
            return done;
    }
    return size;
}

static uint32_t add_section(struct copy *copy, const char *name, Elf64_Shdr section)
{
    section.sh_name = (uint32_t)copy->names->len;
    g_string_append_len(copy->names, name, (gssize)strlen(name) + 1);
    g_array_append_val(copy->sections, section);
    return copy->sections->len - 1;
}

static uint32_t copy_section(struct copy *copy, const char *name, Elf64_Shdr section)
{
    section.sh_flags = SHF_ALLOC;
    section.sh_size = transfer(copy, section.sh_addr, section.sh_size, &section.sh_offset);
    section.sh_size -= section.sh_entsize ? section.sh_size % section.sh_entsize : 0;
    return add_section(copy, name, section);
}

static uint64_t tag_value(const struct copy *copy, int64_t wanted)
{
    for (const Elf64_Dyn *tag = copy->tags; tag < copy->tags + MOST_TAGS && tag->d_tag; tag++)
        if (tag->d_tag == wanted)
            return tag->d_un.d_val;
    return 0;
}

/* glibc's loader adds the bias to some of these, and musl's to none. */
static uint64_t tag_address(const struct copy *copy, int64_t tag)
{
    uint64_t value = tag_value(copy, tag);
    return value >= copy->bias ? value - copy->bias : value;
}

/* No tag gives their number, but every linker puts one of these tables next. */
static uint64_t symbol_bytes(const struct copy *copy)
{
    static const int64_t tables[] = {DT_STRTAB, DT_HASH,    DT_GNU_HASH, DT_VERSYM,
                                     DT_VERDEF, DT_VERNEED, DT_RELA,     DT_JMPREL};
    uint64_t start = tag_address(copy, DT_SYMTAB), size = start ? MOST_TABLE_BYTES : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        size = MIN(size, tag_address(copy, tables[i]) - start);
    return size;
}

static uint32_t copy_table(struct copy *copy, const char *name, uint32_t type, int64_t tag,
                           uint64_t size, uint32_t link)
{
    /* A symbol is as large as a relocation. */
    return copy_section(copy, name,
                        (Elf64_Shdr){.sh_type = type,
                                     .sh_addr = tag_address(copy, tag),
                                     .sh_size = size,
                                     .sh_link = link,
                                     .sh_entsize = type == SHT_STRTAB ? 0 : sizeof(Elf64_Sym)});
}

static void copy_symbols(struct copy *copy, const Elf64_Phdr *dynamic)
{
    if (!read_memory(copy->pid, copy->bias + dynamic->p_vaddr, copy->tags,
                     MIN(dynamic->p_filesz, sizeof copy->tags)))
        return;
    uint32_t strings =
        copy_table(copy, ".dynstr", SHT_STRTAB, DT_STRTAB, tag_value(copy, DT_STRSZ), 0);
    uint32_t symbols =
        copy_table(copy, ".dynsym", SHT_DYNSYM, DT_SYMTAB, symbol_bytes(copy), strings);
    copy_table(copy, ".rela.plt", SHT_RELA, DT_JMPREL, tag_value(copy, DT_PLTRELSZ), symbols);
    copy_table(copy, ".rela.dyn", SHT_RELA, DT_RELA, tag_value(copy, DT_RELASZ), symbols);
}

/* The table's index says where it starts, but not where it ends. */
static void copy_unwind_table(struct copy *copy, Elf64_Shdr index)
{
    struct {
        uint8_t version, encodings[3];
        int32_t distance;
    } head;
    if (!read_memory(copy->pid, copy->bias + index.sh_addr, &head, sizeof head) ||
        head.encodings[0] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    copy_section(copy, ".eh_frame_hdr", index);
    copy_section(copy, ".eh_frame",
                 (Elf64_Shdr){.sh_type = SHT_PROGBITS,
                              .sh_addr = index.sh_addr + 4 + (uint64_t)(int64_t)head.distance,
                              .sh_size = UINT64_MAX});
}

static void copy_part(struct copy *copy, const Elf64_Phdr *part)
{
    Elf64_Shdr section = {.sh_type = part->p_type == PT_NOTE ? SHT_NOTE : SHT_PROGBITS,
                          .sh_addr = part->p_vaddr,
                          .sh_size = part->p_filesz,
                          .sh_addralign = part->p_align};
    if (part->p_type == PT_NOTE && part->p_filesz <= MOST_NOTE_BYTES)
        copy_section(copy, ".note", section);
    else if (part->p_type == PT_LOAD && part->p_flags & PF_X && part->p_filesz <= MOST_CODE_BYTES)
        copy_section(copy, ".text", section);
    else if (part == first_part(copy, PT_GNU_EH_FRAME))
        copy_unwind_table(copy, section);
    else if (part == first_part(copy, PT_DYNAMIC))
        copy_symbols(copy, part);
}

static bool write_at(const struct copy *copy, const void *bytes, size_t size, uint64_t offset)
{
    return pwrite(copy->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Section headers are never loaded, so new ones follow the last segment, at `end`. */
static bool write_headers(struct copy *copy, uint64_t end)
{
    Elf64_Ehdr *header = &copy->header;
    header->e_shstrndx = (uint16_t)add_section(
        copy, MARK,
        (Elf64_Shdr){
            .sh_type = SHT_STRTAB, .sh_offset = end, .sh_size = copy->names->len + sizeof MARK});
    header->e_shoff = (end + copy->names->len + 7) / 8 * 8;
    header->e_shnum = (uint16_t)copy->sections->len;
    header->e_shentsize = sizeof(Elf64_Shdr);
    return write_at(copy, copy->names->str, copy->names->len, end) &&
           write_at(copy, copy->sections->data, header->e_shnum * sizeof(Elf64_Shdr),
                    header->e_shoff) &&
           write_at(copy, copy->parts, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff) &&
           write_at(copy, header, sizeof *header, 0);
}

/* Returns where the last segment ends in the file, or 0 if this is no module. */
static uint64_t read_headers(struct copy *copy, uint64_t start)
{
    Elf64_Ehdr *header = &copy->header;
    if (!read_memory(copy->pid, start, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > MOST_PARTS || header->e_phoff > MOST_FILE_BYTES ||
        !read_memory(copy->pid, start + header->e_phoff, copy->parts,
                     header->e_phnum * sizeof(Elf64_Phdr)))
        return 0;
    uint64_t end = 0;
    for (const Elf64_Phdr *part = copy->parts; part < copy->parts + MOST_PARTS; part++) {
        if (part->p_type != PT_LOAD)
            continue;
        if (part->p_offset > MOST_FILE_BYTES || part->p_filesz > MOST_FILE_BYTES)
            return 0;
        if (!end)
            copy->bias = start - (part->p_vaddr - part->p_offset);
        end = MAX(end, part->p_offset + part->p_filesz);
    }
    return end;
}

static bool is_wanted(const struct copy *copy, const struct module_identity *wanted)
{
    uint8_t notes[MOST_NOTE_BYTES];
    for (const Elf64_Phdr *part = copy->parts; part < copy->parts + MOST_PARTS; part++)
        if (wanted->build_id_size && part->p_type == PT_NOTE && part->p_filesz <= sizeof notes &&
            read_memory(copy->pid, copy->bias + part->p_vaddr, notes, part->p_filesz) &&
            memmem(notes, part->p_filesz, wanted->build_id, wanted->build_id_size))
            return true;
    return !wanted->build_id_size;
}

struct elf_file *memory_copy_open(const struct module_identity *wanted, uint64_t start)
{
    struct copy copy = {.pid = wanted->pid};
    uint64_t end = read_headers(&copy, start);
    copy.fd = end && is_wanted(&copy, wanted) ? memfd_create("module", MFD_CLOEXEC) : -1;
    if (copy.fd < 0)
        return NULL;
    copy.sections = g_array_new(FALSE, FALSE, sizeof(Elf64_Shdr));
    copy.names = g_string_new("");
    add_section(&copy, "", (Elf64_Shdr){0});
    for (size_t i = 0; i < MOST_PARTS; i++)
        copy_part(&copy, &copy.parts[i]);
    /* A process that ended meanwhile has left half a copy. */
    uint8_t byte;
    bool is_whole = read_memory(copy.pid, start, &byte, 1) && write_headers(&copy, end);
    struct elf_file *file = is_whole ? elf_file_open_again(copy.fd) : NULL;
    g_array_unref(copy.sections);
    g_string_free(copy.names, TRUE);
    close(copy.fd);
    return file;
}

bool is_memory_copy(const struct elf_file *file)
{
    return elf_file_section(file, MARK);
}

bool memory_matches(int32_t pid, uint64_t start, const struct elf_file *file)
{
    uint8_t loaded[MOST_NOTE_BYTES], stored[MOST_NOTE_BYTES];
    struct copy copy = {.pid = pid};
    if (!read_headers(&copy, start))
        return true;
    Elf64_Phdr parts[MOST_PARTS] = {0};
    if (pread(file->fd, parts, copy.header.e_phnum * sizeof *parts, (off_t)copy.header.e_phoff) <
            0 ||
        memcmp(parts, copy.parts, sizeof parts) != 0)
        return false;
    for (const Elf64_Phdr *part = copy.parts; part < copy.parts + MOST_PARTS; part++) {
        size_t size = part->p_filesz;
        if (part->p_type == PT_NOTE && size <= sizeof loaded &&
            read_memory(pid, copy.bias + part->p_vaddr, loaded, size) &&
            (pread(file->fd, stored, size, (off_t)part->p_offset) != (ssize_t)size ||
             memcmp(loaded, stored, size) != 0))
            return false;
    }
    return true;
}
