/* The subject library, built in a scratch directory and loaded. */
#ifndef TESTS_SYMBOLS_BUILT_H
#define TESTS_SYMBOLS_BUILT_H

#include "lockprof/symbols/symbols.h"
#include "tests/symbols/subject.h"

struct built {
    char *directory;
    char *path;
    void *library;
    uintptr_t bias;
    struct subject subject;
    struct module_identity identity;
    struct symbols *symbols;
};

/* The arguments are those of build.sh. The scratch directory's `tree` is the debug path. */
struct built *built_new(const char *compiler, const char *flags, const char *afterwards);
void built_free(struct built *built);

/* Runs shell code in the scratch directory. */
void built_shell(const struct built *built, const char *code);

/* Starts again with nothing cached. */
struct module *built_module(struct built *built);

enum detail {
    DETAIL_NONE,
    DETAIL_EXPORTS,
    DETAIL_SYMBOLS,
    DETAIL_DWARF
};

/* Checks every lock and call that the subject knows. */
void assert_names(const struct built *built, struct module *module, enum detail detail);

#endif
