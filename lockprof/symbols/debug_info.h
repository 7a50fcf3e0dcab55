/* Indexes over one module's DWARF, each built when it is first needed. */
#ifndef LOCKPROF_SYMBOLS_DEBUG_INFO_H
#define LOCKPROF_SYMBOLS_DEBUG_INFO_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    DEEPEST_NESTING = 128 /* of scopes, inlined calls or members; a damaged file may have a cycle */
};

struct debug_info;

/* It borrows `dwarf`. */
struct debug_info *debug_info_new(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

/* Each of these returns false if there is none. */
bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit);
bool debug_info_function(struct debug_info *info, Dwarf_Die *unit, uint64_t address,
                         Dwarf_Die *function);
bool debug_info_variable(struct debug_info *info, uint64_t start, Dwarf_Die *variable);

/* Replaces a class that is only declared with its definition, from whichever unit has it. */
bool debug_info_complete_type(struct debug_info *info, Dwarf_Die *type);

/* The name with its namespaces, classes and enclosing functions. Free it with g_free. */
char *debug_info_name(struct debug_info *info, Dwarf_Die *die);

/* The entry that one of `die`'s own attributes refers to. `target` may be `die`. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
bool die_is_class(Dwarf_Die *die);

/* The source file that an attribute such as DW_AT_decl_file names, or NULL. */
const char *die_file(Dwarf_Die *die, unsigned attribute);

#define for_each_child(child, parent)                        \
    for (int more_ = dwarf_child(parent, child) == 0; more_; \
         more_ = dwarf_siblingof(child, child) == 0)

#endif
