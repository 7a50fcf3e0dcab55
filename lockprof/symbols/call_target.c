#include "lockprof/symbols/call_target.h"

#include <unistd.h>

#define MOST_SCANNED_BYTES (UINT64_C(512) << 20)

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

bool is_signal_return(const struct elf_file *file, uint64_t address)
{
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    uint8_t bytes[sizeof sigreturn];
    return machine_of(file) == EM_X86_64 && read_code(file, address, bytes, sizeof bytes) &&
           memcmp(bytes, sigreturn, sizeof bytes) == 0;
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

static void count_calls(const struct elf_file *file, const GElf_Phdr *part, GHashTable *counts)
{
    enum {
        CHUNK_BYTES = 1 << 16
    };
    unsigned machine = machine_of(file), step = code_step(machine);
    uint8_t *room = g_malloc0(LONGEST_CALL + CHUNK_BYTES + 1), *code = room + LONGEST_CALL;
    for (uint64_t at = 0; step && at < MIN(part->p_filesz, MOST_SCANNED_BYTES); at += CHUNK_BYTES) {
        memcpy(room, code + CHUNK_BYTES - LONGEST_CALL, LONGEST_CALL);
        ssize_t size = pread(file->fd, code, MIN(part->p_filesz - at, CHUNK_BYTES),
                             (off_t)(part->p_offset + at));
        for (ssize_t end = step; end <= size; end += step) {
            if (!code_may_call(machine, code + end))
                continue;
            uint64_t target = code_call((struct code_end){machine, code + end,
                                                          part->p_vaddr + at + (uint64_t)end})
                                  .target;
            void *key = GSIZE_TO_POINTER(target);
            if (target - part->p_vaddr < part->p_filesz)
                g_hash_table_insert(
                    counts, key,
                    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key)) + 1));
        }
    }
    g_free(room);
}

static gboolean is_below(G_GNUC_UNUSED void *target, void *count, void *least)
{
    return GPOINTER_TO_SIZE(count) < GPOINTER_TO_SIZE(least);
}

GHashTable *common_call_targets(const struct elf_file *file, unsigned least)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    GElf_Phdr part;
    for (int i = 0; file && gelf_getphdr(file->elf, i, &part); i++)
        if (part.p_type == PT_LOAD && part.p_flags & PF_X)
            count_calls(file, &part, counts);
    g_hash_table_foreach_remove(counts, is_below, GSIZE_TO_POINTER(least));
    return counts;
}

uint64_t stub_slot(const struct elf_file *file, uint64_t address)
{
    uint32_t code[STUB_WORDS];
    if (!code_step(machine_of(file)) || !read_code(file, address, code, sizeof code))
        return 0;
    return code_stub_slot(machine_of(file), code, address);
}
