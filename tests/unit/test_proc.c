#include "lockprof/base/proc.h"

#include <glib.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static void a_deleted_file_with_an_odd_name_is_listed_whole(void **state)
{
    (void)state;
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("a [b] c-XXXXXX", &path, NULL);
    size_t page = (size_t)getpagesize();
    char *start = mmap(NULL, page, PROT_READ, MAP_SHARED, fd, (off_t)page);
    assert_true(start != MAP_FAILED);
    unlink(path);

    struct proc_maps *maps = proc_maps_open(getpid());
    struct proc_mapping mapping = {0};
    while (mapping.start != (uintptr_t)start)
        assert_true(proc_maps_next(maps, &mapping));
    assert_int_equal(mapping.end - mapping.start, page);
    assert_int_equal(mapping.offset, page);
    assert_false(mapping.is_executable);
    assert_true(g_str_has_suffix(mapping.path, PROC_DELETED_SUFFIX));
    g_autofree char *original = proc_original_path(mapping.path);
    assert_true(g_str_has_suffix(original, strrchr(path, '/')));
    proc_maps_close(maps);
    munmap(start, page);
    close(fd);
}

static void a_process_that_is_not_there_has_no_mappings(void **state)
{
    (void)state;
    struct proc_maps *maps = proc_maps_open(0);
    assert_null(maps);
    assert_false(proc_maps_next(maps, &(struct proc_mapping){0}));
    proc_maps_close(maps);
    assert_null(proc_program_path(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deleted_file_with_an_odd_name_is_listed_whole),
        cmocka_unit_test(a_process_that_is_not_there_has_no_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
