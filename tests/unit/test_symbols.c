/* One library, built in each way that people build theirs. */
#include "tests/symbols/built.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct way {
    const char *name;
    const char *compiler;
    const char *flags;
    const char *afterwards;
    enum detail detail;
} ways[] = {
    {"gcc, DWARF 5", "gcc", "-gdwarf-5", "", DETAIL_DWARF},
    {"gcc, DWARF 4, type units", "gcc", "-gdwarf-4 -fdebug-types-section", "", DETAIL_DWARF},
    {"gcc, link-time optimisation", "gcc", "-g -flto", "", DETAIL_DWARF},
    {"clang, DWARF 5", "clang", "-gdwarf-5 -ffunction-sections", "", DETAIL_DWARF},
    {"clang, DWARF 4, unoptimised", "clang", "-gdwarf-4 -O0", "", DETAIL_DWARF},
    {"debug link", "gcc", "-g", "link_debug .debug/subject.so", DETAIL_DWARF},
    {"debug file by build id", "gcc", "-g", "split_debug \"$(build_id_path)\"", DETAIL_DWARF},
    {"symbols only", "gcc", "-g0", "", DETAIL_SYMBOLS},
    {"stripped", "gcc", "-s", "", DETAIL_EXPORTS},
};

static void gives_the_names_it_can(void **state)
{
    const struct way *way = *state;
    struct built *built = built_new(way->compiler, way->flags, way->afterwards);
    assert_names(built, built_module(built), way->detail);
    built_free(built);
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(ways)];
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        tests[i] = (struct CMUnitTest){.name = ways[i].name,
                                       .test_func = gives_the_names_it_can,
                                       .initial_state = (void *)&ways[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
