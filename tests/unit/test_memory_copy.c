/* A copy from memory says what its file says, and a damaged module does no harm. */
#include "lockprof/symbols/call_target.h"
#include "lockprof/symbols/imports.h"
#include "lockprof/symbols/mapped_file.h"
#include "lockprof/symbols/memory_copy.h"
#include "lockprof/symbols/symtab.h"

#include <elfutils/libdwelf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

static struct symtab *exports_of(const struct elf_file *file)
{
    return symtab_new(file->elf, elf_file_section(file, ".dynsym"));
}

static const char *name_at(const struct symtab *symtab, uint64_t address)
{
    struct symbol symbol;
    return symtab_find(symtab, address, &symbol) ? symbol.name : "";
}

static uint64_t row_end_at(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    Dwarf_Addr end = 0;
    if (dwarf_cfi_addrframe(table, address, &frame) == 0) {
        dwarf_frame_info(frame, NULL, &end, NULL);
        free(frame);
    }
    return end;
}

static GElf_Shdr header_of(const struct elf_file *file, const char *section)
{
    GElf_Shdr header = {0};
    gelf_getshdr(elf_file_section(file, section), &header);
    return header;
}

static void assert_alike(const struct elf_file *file, const struct elf_file *copy)
{
    struct symtab *names[] = {exports_of(file), exports_of(copy)};
    Dwarf_CFI *rules[] = {dwarf_getcfi_elf(file->elf), dwarf_getcfi_elf(copy->elf)};
    GElf_Shdr text = header_of(file, ".text"), slots = header_of(file, ".got.plt");
    for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size;
         at += text.sh_size / 200 + 1) {
        assert_string_equal(name_at(names[0], at), name_at(names[1], at));
        assert_int_equal(row_end_at(rules[0], at), row_end_at(rules[1], at));
        if (elf_file_section(copy, ".text"))
            assert_int_equal(call_before(file, at + 8).target, call_before(copy, at + 8).target);
    }
    for (uint64_t at = slots.sh_addr; at < slots.sh_addr + slots.sh_size; at += 8)
        assert_string_equal(import_at_slot(file, at) ?: "", import_at_slot(copy, at) ?: "");
    for (size_t i = 0; i < 2; i++) {
        symtab_free(names[i]);
        dwarf_cfi_end(rules[i]);
    }
}

static void copies_of_loaded_modules_match_their_files(void **state)
{
    (void)state;
    g_autoptr(GArray) loaded = mapped_files_of(getpid());
    assert_true(loaded->len >= 3);
    for (guint i = 0; i < loaded->len; i++) {
        const struct mapped_file *mapped = &g_array_index(loaded, struct mapped_file, i);
        struct elf_file *file = elf_file_open(mapped->path, NULL);
        const void *build_id = NULL;
        size_t size = (size_t)dwelf_elf_gnu_build_id(file->elf, &build_id);
        struct module_identity wanted = {"", build_id, size, .pid = getpid()};
        struct elf_file *copy = memory_copy_open(&wanted, mapped->start);
        assert_true(is_memory_copy(copy) && !is_memory_copy(file));
        assert_true(elf_file_has_build_id(copy, build_id, size));
        assert_true(memory_matches(getpid(), mapped->start, file));
        assert_int_equal(
            memory_matches(getpid(), g_array_index(loaded, struct mapped_file, 0).start, file),
            i == 0);
        assert_alike(file, copy);
        wanted.build_id = (const uint8_t *)"another build";
        wanted.build_id_size = 13;
        assert_null(memory_copy_open(&wanted, mapped->start));
        elf_file_close(copy);
        elf_file_close(file);
    }
}

static void damaged_headers_give_a_poor_copy_or_none(void **state)
{
    (void)state;
    g_autoptr(GArray) loaded = mapped_files_of(getpid());
    g_autofree char *sound = NULL;
    size_t size, copies = 0;
    const char *path = NULL;
    for (guint i = 0; i < loaded->len; i++)
        if (strstr(g_array_index(loaded, struct mapped_file, i).path, "libcmocka"))
            path = g_array_index(loaded, struct mapped_file, i).path;
    assert_true(g_file_get_contents(path, &sound, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    enum {
        ROOM = 1 << 20,
        ROUNDS = 300,
        HEADER_BYTES = 600
    };
    uint8_t *image = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(image, ROOM, PROT_READ | PROT_WRITE), 0);
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(image, sound, MIN(size, ROOM));
        for (int i = 0; i < 8; i++)
            image[g_rand_int_range(random, 0, HEADER_BYTES)] = (uint8_t)g_rand_int(random);
        struct elf_file *copy =
            memory_copy_open(&(struct module_identity){.pid = getpid()}, (uintptr_t)image);
        if (copy)
            symtab_free(exports_of(copy));
        copies += copy != NULL;
        elf_file_close(copy);
    }
    assert_in_range(copies, 1, ROUNDS - 1);
    munmap(image, 2 * ROOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_loaded_modules_match_their_files),
        cmocka_unit_test(damaged_headers_give_a_poor_copy_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
