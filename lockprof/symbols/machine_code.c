#include "lockprof/symbols/machine_code.h"

#include <string.h>

enum {
    X86_JUMP = 0xe9,
    X86_INDIRECT = 0xff,
    X86_CALL_BY_SLOT = 0x15,
    X86_JUMP_BY_SLOT = 0x25,
    X86_JUMP_BY_SLOT_BYTES = 6,
    AARCH64_JUMP = 0x05,
    AARCH64_CALL = 0x25,
};

unsigned code_step(unsigned machine)
{
    return machine == EM_X86_64 ? 1 : machine == EM_AARCH64 ? 4 : 0;
}

static uint32_t last_word(struct code_end end)
{
    uint32_t word;
    memcpy(&word, end.bytes - sizeof word, sizeof word);
    return word;
}

/* These instructions end in a distance from their own end. */
static uint64_t x86_64_place(struct code_end end)
{
    return end.address + (uint64_t)(int64_t)(int32_t)last_word(end);
}

static struct branch x86_64_branch(struct code_end end, bool is_call)
{
    uint8_t first = end.bytes[-6], second = end.bytes[-5];
    bool is_conditional = first == 0x0f && (second & 0xf0) == 0x80;
    if (is_call ? second == X86_CALL : second == X86_JUMP || is_conditional)
        return (struct branch){.target = x86_64_place(end)};
    if (first == X86_INDIRECT && second == (is_call ? X86_CALL_BY_SLOT : X86_JUMP_BY_SLOT))
        return (struct branch){.slot = x86_64_place(end)};
    return (struct branch){0};
}

static struct branch aarch64_branch(struct code_end end, bool is_call)
{
    if (end.address % 4 || last_word(end) >> 26 != (is_call ? AARCH64_CALL : AARCH64_JUMP))
        return (struct branch){0};
    int64_t distance = (int32_t)(last_word(end) << 6) / 16;
    return (struct branch){.target = end.address - 4 + (uint64_t)distance};
}

struct branch code_call(struct code_end end)
{
    return (end.machine == EM_X86_64 ? x86_64_branch : aarch64_branch)(end, true);
}

struct branch code_jump(struct code_end end)
{
    return (end.machine == EM_X86_64 ? x86_64_branch : aarch64_branch)(end, false);
}

/* The length of "call *operand" (0xff /2) that starts here, or 0. */
static size_t x86_64_indirect_call_length(const uint8_t *code)
{
    unsigned mode = code[1] >> 6, operand = code[1] & 7;
    if (code[0] != X86_INDIRECT || (code[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_index = operand == 4;
    bool is_absolute = mode == 0 && (has_index ? code[2] & 7 : operand) == 5;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool code_calls_indirectly(struct code_end end)
{
    if (end.machine != EM_X86_64)
        return end.address % 4 == 0 && (last_word(end) & 0xfefff000) == 0xd63f0000;
    for (size_t length = 2; length <= LONGEST_CALL; length++)
        if (x86_64_indirect_call_length(end.bytes - length) == length)
            return true;
    return false;
}

/* lea distance(%rip),%reg */
uint64_t code_address_taken(struct code_end end)
{
    const uint8_t *code = end.bytes - 7;
    bool is_lea = (code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 5;
    return end.machine == EM_X86_64 && is_lea ? x86_64_place(end) : 0;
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

uint64_t code_stub_slot(unsigned machine, const uint32_t code[STUB_WORDS], uint64_t address)
{
    if (machine == EM_AARCH64)
        return aarch64_stub_slot(code, address);
    /* [endbr64] [bnd] jmp *slot(%rip) */
    const uint8_t *bytes = (const uint8_t *)code;
    size_t end = memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    end += (bytes[end] == 0xf2) + X86_JUMP_BY_SLOT_BYTES;
    return code_jump((struct code_end){machine, bytes + end, address + end}).slot;
}
