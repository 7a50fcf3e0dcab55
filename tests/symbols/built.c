#include "tests/symbols/built.h"

#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void run(const char *directory, const char *const *arguments)
{
    int status;
    assert_true(g_spawn_sync(directory, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                             NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
}

void built_shell(const struct built *built, const char *code)
{
    run(built->directory, (const char *[]){"bash", "-ec", code, NULL});
}

/* From memory, as a host would. */
static int find_build_id(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct built *built = data;
    for (int i = 0; strcmp(module->dlpi_name, built->path) == 0 && i < module->dlpi_phnum; i++) {
        const Elf64_Nhdr *note = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        built->bias = module->dlpi_addr;
        if (module->dlpi_phdr[i].p_type == PT_NOTE && note->n_type == NT_GNU_BUILD_ID) {
            built->identity.build_id = g_memdup2((char *)(note + 1) + sizeof "GNU", note->n_descsz);
            built->identity.build_id_size = note->n_descsz;
        }
    }
    return 0;
}

struct built *built_new(const char *compiler, const char *flags, const char *afterwards)
{
    struct built *built = g_new0(struct built, 1);
    built->directory = g_dir_make_tmp("lockprof-symbols-XXXXXX", NULL);
    built->identity.path = built->path = g_build_filename(built->directory, "subject.so", NULL);
    g_autofree char *tree = g_build_filename(built->directory, "tree", NULL);
    g_setenv("LOCKPROF_DEBUG_PATH", tree, true);
    const char *script = TESTS_DIR "/symbols/build.sh";
    run(built->directory, (const char *[]){script, compiler, flags, afterwards, NULL});

    built->library = dlopen(built->path, RTLD_NOW);
    assert_non_null(built->library);
    ((void (*)(struct subject *))dlsym(built->library, "describe"))(&built->subject);
    assert_int_equal(built->subject.call_count, 3);
    assert_int_equal(built->subject.lock_count, 16);
    dl_iterate_phdr(find_build_id, built);
    return built;
}

void built_free(struct built *built)
{
    symbols_free(built->symbols);
    dlclose(built->library);
    run("/", (const char *[]){"rm", "-r", built->directory, NULL});
    g_free((void *)built->identity.build_id);
    g_free(built->directory);
    g_free(built->path);
    g_free(built);
}

struct module *built_module(struct built *built)
{
    symbols_free(built->symbols);
    built->symbols = symbols_new();
    return symbols_module(built->symbols, &built->identity);
}

static void assert_offset_name(const char *name, uint64_t offset)
{
    g_autofree char *expected = g_strdup_printf("subject.so+0x%lx", offset);
    assert_string_equal(name, expected);
}

static void assert_lock(const struct known_lock *lock, const char *name, uint64_t offset,
                        enum detail detail)
{
    g_autofree char *symbol = g_strndup(name, strcspn(name, "+"));
    if (detail == DETAIL_DWARF)
        assert_string_equal(name, lock->name);
    else if (detail < DETAIL_SYMBOLS)
        assert_offset_name(name, offset);
    else if (lock->name_from_symbol)
        assert_string_equal(symbol, lock->name_from_symbol);
}

static void assert_source_frames(const struct known_call *call, const struct profile_frame *frames,
                                 size_t count)
{
    assert_in_range(count, 1, G_N_ELEMENTS(call->frames) - 1);
    assert_null(call->frames[count].function);
    for (size_t i = 0; i < count; i++) {
        assert_non_null(call->frames[i].function);
        assert_string_equal(frames[i].function, call->frames[i].function);
        assert_int_equal(frames[i].line, call->frames[i].line);
        assert_true(g_str_has_suffix(frames[i].file, strrchr(call->file, '/')));
    }
}

void assert_names(const struct built *built, struct module *module, enum detail detail)
{
    const struct subject *subject = &built->subject;
    for (unsigned i = 0; i < subject->lock_count; i++) {
        uint64_t offset = (uintptr_t)subject->locks[i].address - built->bias;
        assert_lock(&subject->locks[i], module_lock_name(module, offset), offset, detail);
    }
    for (unsigned i = 0; i < subject->call_count; i++) {
        size_t count;
        uint64_t offset = (uintptr_t)subject->calls[i].return_address - built->bias;
        const struct profile_frame *frames = module_frames(module, offset, &count);
        assert_string_equal(frames[count - 1].module, "subject.so");
        if (detail == DETAIL_DWARF)
            assert_source_frames(&subject->calls[i], frames, count);
        else if (detail == DETAIL_SYMBOLS || (detail == DETAIL_EXPORTS && i == 0))
            assert_string_equal(frames[0].function, subject->calls[i].frames[0].function);
        else
            assert_offset_name(frames[0].function, offset);
        assert_true(detail == DETAIL_DWARF || (count == 1 && frames[0].line == 0));
    }
    assert_int_equal(module_problem(module) != NULL, detail == DETAIL_NONE);
}
