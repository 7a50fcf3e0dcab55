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

/* These x86-64 instructions end in a distance from their own end, which is at `end`. */
enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_INDIRECT = 0xff,
    X86_CALL_BY_SLOT = 0x15,
    X86_JUMP_BY_SLOT = 0x25,
    X86_LONGEST_BRANCH = 6
};

static struct branch x86_64_branch(const uint8_t bytes[X86_LONGEST_BRANCH], uint64_t end,
                                   bool is_call)
{
    int32_t distance;
    memcpy(&distance, bytes + 2, sizeof distance);
    uint64_t place = end + (uint64_t)(int64_t)distance;
    bool is_conditional = bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80;
    if (is_call ? bytes[1] == X86_CALL : bytes[1] == X86_JUMP || is_conditional)
        return (struct branch){.target = place};
    if (bytes[0] == X86_INDIRECT && bytes[1] == (is_call ? X86_CALL_BY_SLOT : X86_JUMP_BY_SLOT))
        return (struct branch){.slot = place};
    return (struct branch){0};
}

static struct branch aarch64_branch(const uint8_t bytes[4], uint64_t end, bool is_call)
{
    const uint32_t branch = 0x05, branch_and_link = 0x25;
    uint32_t code;
    memcpy(&code, bytes, sizeof code);
    if (code >> 26 != (is_call ? branch_and_link : branch))
        return (struct branch){0};
    int64_t words = (int32_t)(code << 6) / 64;
    return (struct branch){.target = end - sizeof code + (uint64_t)(words * 4)};
}

static size_t branch_bytes(unsigned machine)
{
    return machine == EM_X86_64 ? X86_LONGEST_BRANCH : machine == EM_AARCH64 ? 4 : 0;
}

static struct branch decode(unsigned machine, const uint8_t *bytes, uint64_t end, bool is_call)
{
    return machine == EM_X86_64 ? x86_64_branch(bytes, end, is_call)
                                : aarch64_branch(bytes, end, is_call);
}

struct branch call_before(const struct elf_file *file, uint64_t address)
{
    unsigned machine = machine_of(file);
    size_t size = branch_bytes(machine);
    uint8_t bytes[X86_LONGEST_BRANCH];
    if (!size || !read_code(file, address - size, bytes, size))
        return (struct branch){0};
    return decode(machine, bytes, address, true);
}

GArray *jumps_out_of(const struct elf_file *file, uint64_t start, uint64_t size)
{
    GArray *jumps = g_array_new(FALSE, FALSE, sizeof(struct branch));
    unsigned machine = machine_of(file);
    size_t length = branch_bytes(machine);
    uint8_t *code = g_malloc0(length + size);
    bool is_read = length && read_code(file, start, code + length, size);
    for (size_t end = 0; is_read && end <= size; end += machine == EM_X86_64 ? 1 : length) {
        struct branch jump = decode(machine, code + end, start + end, false);
        if (jump.slot || (jump.target && jump.target - start >= size))
            g_array_append_val(jumps, jump);
    }
    g_free(code);
    return jumps;
}

/* adrp x16, page; ldr x17, [x16, offset]. A landing pad may come first. */
static uint64_t aarch64_stub_slot(const uint32_t code[STUB_WORDS], uint64_t address)
{
    for (size_t i = 0; i < 2; i++) {
        if ((code[i] & 0x9f00001f) != 0x90000010 || (code[i + 1] & 0xffc003ff) != 0xf9400211)
            continue;
        int64_t pages = (int64_t)((int32_t)(code[i] << 8) >> 13) * 4 + (code[i] >> 29 & 3);
        return ((address + 4 * i) & ~UINT64_C(0xfff)) + (uint64_t)(pages * 4096) +
               (uint64_t)(code[i + 1] >> 10 & 0xfff) * 8;
    }
    return 0;
}

uint64_t stub_slot_in_code(unsigned machine, const uint32_t code[STUB_WORDS], uint64_t address)
{
    if (machine == EM_AARCH64)
        return aarch64_stub_slot(code, address);
    /* [endbr64] [bnd] jmp *slot(%rip) */
    const uint8_t *bytes = (const uint8_t *)code;
    size_t at = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += bytes[at] == 0xf2;
    return x86_64_branch(bytes + at, address + at + X86_LONGEST_BRANCH, false).slot;
}

uint64_t stub_slot(const struct elf_file *file, uint64_t address)
{
    uint32_t code[STUB_WORDS];
    if (!branch_bytes(machine_of(file)) || !read_code(file, address, code, sizeof code))
        return 0;
    return stub_slot_in_code(machine_of(file), code, address);
}
