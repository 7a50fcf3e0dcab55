#include "lockprof/symbols/call_target.h"

#include <unistd.h>

static bool read_code(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
    GElf_Phdr part;
    for (int i = 0; gelf_getphdr(file->elf, i, &part); i++) {
        uint64_t offset = address - part.p_vaddr;
        if (part.p_type == PT_LOAD && part.p_flags & PF_X && offset < part.p_filesz)
            return pread(file->fd, bytes, size, (off_t)(part.p_offset + offset)) == (ssize_t)size;
    }
    return false;
}

static unsigned machine_of(const struct elf_file *file)
{
    GElf_Ehdr header;
    return file && gelf_getehdr(file->elf, &header) ? header.e_machine : EM_NONE;
}

struct branch call_before(const struct elf_file *file, uint64_t address)
{
    unsigned machine = machine_of(file);
    uint8_t bytes[LONGEST_CALL + 1] = {0};
    if (!code_step(machine) || !read_code(file, address - LONGEST_CALL, bytes, LONGEST_CALL))
        return (struct branch){0};
    return code_call((struct code_end){machine, bytes + LONGEST_CALL, address});
}

GArray *jumps_out_of(const struct elf_file *file, uint64_t start, uint64_t size)
{
    GArray *jumps = g_array_new(FALSE, FALSE, sizeof(struct branch));
    unsigned machine = machine_of(file);
    uint8_t *room = g_malloc0(LONGEST_CALL + size + 1), *code = room + LONGEST_CALL;
    bool is_read = code_step(machine) && read_code(file, start, code, size);
    for (size_t end = 0; is_read && end <= size; end += code_step(machine)) {
        struct branch jump = code_jump((struct code_end){machine, code + end, start + end});
        if (jump.slot || (jump.target && jump.target - start >= size))
            g_array_append_val(jumps, jump);
    }
    g_free(room);
    return jumps;
}

uint64_t stub_slot(const struct elf_file *file, uint64_t address)
{
    uint32_t code[STUB_WORDS];
    if (!code_step(machine_of(file)) || !read_code(file, address, code, sizeof code))
        return 0;
    return code_stub_slot(machine_of(file), code, address);
}
