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

static uint64_t x86_64_target(const struct elf_file *file, uint64_t address)
{
    const uint8_t call_opcode = 0xe8;
    uint8_t call[5];
    if (!read_code(file, address - sizeof call, call, sizeof call) || call[0] != call_opcode)
        return 0;
    int32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    return address + (uint64_t)(int64_t)distance;
}

static uint64_t aarch64_target(const struct elf_file *file, uint64_t address)
{
    const uint32_t branch_and_link = 0x25;
    uint32_t call;
    if (!read_code(file, address - sizeof call, &call, sizeof call) ||
        call >> 26 != branch_and_link)
        return 0;
    int64_t words = (int32_t)(call << 6) / 64;
    return address - sizeof call + (uint64_t)(words * 4);
}

uint64_t call_target(const struct elf_file *file, uint64_t address)
{
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header))
        return 0;
    if (header.e_machine == EM_X86_64)
        return x86_64_target(file, address);
    return header.e_machine == EM_AARCH64 ? aarch64_target(file, address) : 0;
}
