/* Turns a linker's name into one that a reader knows and that stays the same across builds. */
#ifndef LOCKPROF_SYMBOLS_DEMANGLE_H
#define LOCKPROF_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

bool is_mangled(const char *symbol);

/* The length without a version or the suffixes that compilers give to clones and statics. */
size_t symbol_stem_length(const char *symbol);

/* `ns::Class::method`: no suffixes, parameters, return type or ABI tags. Free it with g_free. */
char *demangle(const char *symbol);

#endif
