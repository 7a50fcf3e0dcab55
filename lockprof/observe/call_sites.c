#include "lockprof/observe/call_sites.h"

#include "lockprof/symbols/machine_code.h"

enum {
    MOST_ROWS = 512,
    MOST_FUNCTION_BYTES = 1 << 16,
    PROLOGUE_BYTES = 48, /* after the last push, in which the frame is made */
    X86_64_WORD = 8,
};

static int64_t int32_at(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static uint64_t read_pointer(const struct address_space *space, uint64_t address)
{
    uint64_t pointer = 0;
    address_space_read(space, address, &pointer, sizeof pointer);
    return pointer;
}

/* Where a call to `target` ends up, if that is a stub of the PLT. */
static uint64_t past_stub(const struct address_space *space, unsigned machine, uint64_t target)
{
    uint32_t code[STUB_WORDS] = {0};
    address_space_read(space, target, code, sizeof code);
    uint64_t slot = code_stub_slot(machine, code, target);
    return slot ? read_pointer(space, slot) : target;
}

/* Whether `address` follows a call. Where that went is left as it is, unless the code says. */
static bool read_call(struct address_space *space, unsigned machine, uint64_t address,
                      uint64_t *target)
{
    uint8_t code[LONGEST_CALL + 1] = {0};
    if (address_space_read(space, address - LONGEST_CALL, code, LONGEST_CALL) != LONGEST_CALL)
        return false;
    struct code_end end = {machine, code + LONGEST_CALL, address};
    struct branch call = code_call(end);
    if (call.target && address_space_locate(space, call.target).file) {
        *target = past_stub(space, machine, call.target);
        return true;
    }
    if (call.slot)
        *target = read_pointer(space, call.slot);
    return code_calls_indirectly(end);
}

/*
 * Goes back through the unwind table to the row of "push %rbp", and so to the function's start.
 * The prologue's last push is where the rule first was as it is now.
 */
static uint64_t find_function_start(const struct call_site *site, uint64_t *pushes_end)
{
    struct frame_rule row = site->rule;
    for (int i = 0; i < MOST_ROWS && row.exists && row.row_start > 0; i++) {
        if (row.cfa.base == BASE_FP && row.saved_bytes == site->rule.saved_bytes)
            *pushes_end = row.row_start;
        struct frame_rule before =
            frame_rule_at((struct location){site->location.file, row.row_start - 1});
        if (row.cfa.base == BASE_SP && row.cfa.offset == 2 * X86_64_WORD &&
            before.cfa.base == BASE_SP && before.cfa.offset == X86_64_WORD)
            return before.row_start;
        row = before;
    }
    return 0;
}

/* "sub %reg,%rsp", "mov %reg,%rsp" and "and $n,%rsp" make room of a size that is not known. */
static bool moves_stack_freely(const uint8_t *code, size_t size)
{
    for (const uint8_t *at = code; at + 3 <= code + size; at++) {
        if (at[0] != 0x48 && at[0] != 0x4c)
            continue;
        if ((at[1] == 0x29 || at[1] == 0x89) && (at[2] & 0xc7) == 0xc4)
            return true;
        if (at[0] == 0x48 && (at[1] == 0x83 || at[1] == 0x81) && at[2] == 0xe4)
            return true;
    }
    return false;
}

/* The room that "sub $n,%rsp" or "add $-128,%rsp" at `code` makes, or 0. */
static int64_t room_made(const uint8_t *code)
{
    if (code[0] != 0x48 || (code[1] != 0x83 && code[1] != 0x81) ||
        (code[2] != 0xec && code[2] != 0xc4))
        return 0;
    int64_t amount = code[1] == 0x83 ? (int8_t)code[3] : int32_at(code + 3);
    return MAX(code[2] == 0xec ? amount : -amount, 0);
}

static void read_prologue(const struct address_space *space, uint64_t address,
                          struct call_site *site)
{
    uint64_t pushes_end = 0, offset = site->location.offset;
    site->function_start = find_function_start(site, &pushes_end);
    uint64_t size = offset - site->function_start;
    if (!site->function_start || size > MOST_FUNCTION_BYTES || pushes_end < site->function_start)
        return;
    g_autofree uint8_t *code = g_malloc0(size + X86_64_WORD);
    if (address_space_read(space, address - size, code, size) != size ||
        moves_stack_freely(code, size))
        return;
    /* gcc may describe the pushes only after it has made the frame, so the search starts early. */
    size_t end = MIN(pushes_end - site->function_start + PROLOGUE_BYTES, size);
    int64_t room = 0;
    for (size_t at = end - MIN(end, 2 * PROLOGUE_BYTES); at < end && !room; at++)
        room = room_made(code + at);
    /* Calls find the stack aligned to 16 bytes; a compiler may push any register to that end. */
    site->frame_bytes = (site->rule.saved_bytes - 2 * X86_64_WORD + room + 15) / 16 * 16;
}

const struct call_site *call_site_at(struct address_space *space, uint64_t address)
{
    struct location location = address_space_locate(space, address);
    if (!location.file)
        return NULL;
    struct call_site *site = g_hash_table_lookup(location.file->sites, (void *)location.offset);
    if (site)
        return site;
    site = g_new(struct call_site, 1);
    *site = (struct call_site){.location = location, .frame_bytes = -1};
    /* A file that was overwritten under the process describes other code. */
    if (!location.file->file || !elf_file_changed(location.file->file))
        site->rule = frame_rule_at((struct location){location.file, location.offset - 1});
    bool is_x86_64 = location.file->machine == EM_X86_64;
    uint64_t target = 0;
    site->follows_call = read_call(space, location.file->machine, address, &target);
    site->callee = address_space_locate(space, target);
    site->callee_has_rule = frame_rule_at(site->callee).exists;
    if (is_x86_64 && site->rule.cfa.base == BASE_FP && !site->rule.cfa.is_in_memory)
        read_prologue(space, address, site);
    g_hash_table_insert(location.file->sites, (void *)location.offset, site);
    return site;
}

struct location call_target_at(struct address_space *space, uint64_t address)
{
    const struct code_file *file = address_space_locate(space, address).file;
    uint64_t target = 0;
    if (file)
        read_call(space, file->machine, address, &target);
    return address_space_locate(space, target);
}
