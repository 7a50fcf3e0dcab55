/* Files that are missing, replaced, damaged or not files at all. */
#include "tests/symbols/built.h"

#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_problem(struct built *built, const char *cause)
{
    struct module *module = built_module(built);
    assert_names(built, module, DETAIL_NONE);
    assert_non_null(strstr(module_problem(module), built->path));
    assert_non_null(strstr(module_problem(module), cause));
}

static void wrong_files_give_offsets_and_a_reason(void **state)
{
    (void)state;
    struct built *built = built_new("gcc", "-g", "");
    built_shell(built, "mv subject.so moved.so");
    assert_problem(built, "No such file");
    built_shell(built, "mkfifo subject.so");
    assert_problem(built, "not a regular file");
    built_shell(built, "ln -sf /dev/null subject.so");
    assert_problem(built, "not a regular file");
    built_shell(built, "rm subject.so; seq 1000 >subject.so");
    assert_problem(built, "not an ELF file");
    built_shell(built, "cp /bin/sh subject.so");
    assert_problem(built, "replaced");

    /* A live host still leads to its file, also for a module that has failed before. */
    built->identity.pid = getpid();
    assert_names(built, symbols_module(built->symbols, &built->identity), DETAIL_DWARF);
    built_free(built);
}

/* Replaces a file with a FIFO, and checks that the names fall back without anyone opening it. */
static void assert_fifo_unopened(struct built *built, const char *name, enum detail detail)
{
    g_autofree char *code = g_strdup_printf("rm %s; mkfifo %s", name, name);
    g_autofree char *path = g_build_filename(built->directory, name, NULL);
    built_shell(built, code);
    int watcher = inotify_init1(IN_NONBLOCK);
    char event[256];
    assert_true(inotify_add_watch(watcher, path, IN_CLOSE) >= 0);
    assert_names(built, built_module(built), detail);
    assert_int_equal(read(watcher, event, sizeof event), -1);
    close(watcher);
}

static void a_link_without_build_id_is_checked_by_its_crc(void **state)
{
    (void)state;
    struct built *built = built_new("gcc", "-g -Wl,--build-id=none", "link_debug subject.debug");
    assert_int_equal(built->identity.build_id_size, 0);
    assert_names(built, built_module(built), DETAIL_DWARF);
    built_shell(built, "echo >>subject.debug");
    assert_names(built, built_module(built), DETAIL_EXPORTS);
    assert_fifo_unopened(built, "subject.debug", DETAIL_EXPORTS);
    built_free(built);
}

static void shared_debug_information_is_opened_with_the_same_care(void **state)
{
    (void)state;
    struct built *built = built_new("gcc", "-g", "share_debug shared.debug");
    assert_names(built, built_module(built), DETAIL_DWARF);
    assert_fifo_unopened(built, "shared.debug", DETAIL_SYMBOLS);
    built_free(built);
}

static void split_dwarf_is_not_followed(void **state)
{
    (void)state;
    struct built *built =
        built_new("gcc", "-g -gsplit-dwarf", "for dwo in *.dwo; do rm $dwo; mkfifo $dwo; done");
    struct module *module = built_module(built);
    const struct known_call *call = &built->subject.calls[0];
    size_t count;
    const struct profile_frame *frame =
        module_frames(module, (uintptr_t)call->return_address - built->bias, &count);
    assert_string_equal(frame->function, "describe");
    assert_int_equal(frame->line, call->frames[0].line);
    assert_string_equal(
        module_lock_name(module, (uintptr_t)built->subject.locks[0].address - built->bias),
        "cache+0xa0");
    built_free(built);
}

static unsigned count_descriptors(void)
{
    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(directory))
        count++;
    return count;
}

static void descriptors_are_bounded_and_names_outlive_them(void **state)
{
    (void)state;
    struct built *built = built_new("gcc", "-g", "");
    unsigned before = count_descriptors();
    struct module *module = built_module(built);
    assert_names(built, module, DETAIL_DWARF);
    g_autoptr(GString) path = g_string_new(built->path);
    for (int i = 0; i < 200; i++) {
        struct module_identity alias = built->identity;
        alias.path = g_string_prepend(path, "/.")->str;
        assert_null(module_problem(symbols_module(built->symbols, &alias)));
    }
    assert_in_range(count_descriptors(), before + 1, before + 64);
    symbols_trim(built->symbols);
    built_shell(built, "rm subject.so");
    assert_names(built, module, DETAIL_DWARF);
    assert_int_equal(count_descriptors(), before);
    built_free(built);
}

static void ask_for_everything(const struct built *built, struct module *module)
{
    size_t count;
    for (unsigned i = 0; i < built->subject.lock_count; i++)
        assert_non_null(
            module_lock_name(module, (uintptr_t)built->subject.locks[i].address - built->bias));
    for (unsigned i = 0; i < built->subject.call_count; i++) {
        uint64_t offset = (uintptr_t)built->subject.calls[i].return_address - built->bias;
        assert_non_null(module_frames(module, offset, &count)->function);
    }
}

static void replace_subject(const struct built *built, const char *bytes, size_t size)
{
    assert_true(g_file_set_contents_full(built->path, bytes, (gssize)size,
                                         G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
}

static void damaged_files_are_survived(void **state)
{
    (void)state;
    struct built *built = built_new("gcc", "-g", "");
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(built->path, &bytes, &size, NULL));
    built_shell(built, "mv subject.so loaded.so; cp loaded.so subject.so");

    struct module *module = built_module(built);
    assert_null(module_problem(module));
    built_shell(built, "cat /bin/sh >subject.so");
    assert_names(built, module, DETAIL_NONE);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 150; round++) {
        g_autofree char *damaged = g_memdup2(bytes, size);
        for (int i = 0; i < 40; i++)
            damaged[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
        replace_subject(built, damaged, size);
        ask_for_everything(built, built_module(built));
    }

    /* A section that claims to inflate to a terabyte. */
    const Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    Elf64_Shdr *section = (Elf64_Shdr *)(bytes + header->e_shoff) + header->e_shnum - 4;
    section->sh_flags |= SHF_COMPRESSED;
    memcpy(bytes + section->sh_offset, &(Elf64_Chdr){ELFCOMPRESS_ZLIB, 0, 1ULL << 40, 1},
           sizeof(Elf64_Chdr));
    replace_subject(built, bytes, size);
    assert_problem(built, "more than 2 GiB");
    built_free(built);
}

int main(void)
{
    alarm(300); /* a FIFO that was opened would block for ever */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_files_give_offsets_and_a_reason),
        cmocka_unit_test(a_link_without_build_id_is_checked_by_its_crc),
        cmocka_unit_test(shared_debug_information_is_opened_with_the_same_care),
        cmocka_unit_test(split_dwarf_is_not_followed),
        cmocka_unit_test(descriptors_are_bounded_and_names_outlive_them),
        cmocka_unit_test(damaged_files_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
