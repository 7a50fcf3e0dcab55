#include "lockprof/symbols/code_facts.h"

#include "lockprof/base/names.h"
#include "lockprof/symbols/call_target.h"
#include "lockprof/symbols/demangle.h"
#include "lockprof/symbols/image.h"
#include "lockprof/symbols/imports.h"

#define MOST_FUNCTION_BYTES 65536

/* The constructor of one sort of object seldom has so many, and a utility has more. */
#define COMMON_CALLS 8

static bool releases(const char *symbol)
{
    g_autofree char *name = symbol ? demangle(symbol) : NULL;
    return name && (name_is_lock_release(name) ||
                    (strstr(name, "_wait") && name_is_lock_plumbing(name)) /* on a condition */);
}

/* The symbol that a branch reaches, if that is a function's start or an import. */
static const char *symbol_reached(const struct image *image, struct branch branch)
{
    struct symbol symbol;
    if (branch.target && symtab_find(image->symtab, branch.target, &symbol))
        return symbol.address == branch.target ? symbol.name : NULL;
    uint64_t slot = branch.target ? stub_slot(image->binary, branch.target) : branch.slot;
    return slot ? import_at_slot(image->binary, slot) : NULL;
}

static bool function_jumps_to_release(const struct image *image, uint64_t address)
{
    struct symbol function;
    if (!symtab_find(image->symtab, address, &function))
        return false;
    g_autoptr(GArray) jumps =
        jumps_out_of(image->binary, function.address, MIN(function.size, MOST_FUNCTION_BYTES));
    for (guint i = 0; i < jumps->len; i++)
        if (releases(symbol_reached(image, g_array_index(jumps, struct branch, i))))
            return true;
    return false;
}

bool code_fact_holds(struct image *image, uint64_t address, enum code_fact fact)
{
    if (fact == FACT_CALLER_JUMPS_TO_RELEASE)
        return function_jumps_to_release(image, address - 1);
    struct branch call = call_before(image->binary, address);
    if (fact == FACT_CALLEE_IS_COMMON) {
        if (call.target && !image->common_targets)
            image->common_targets = common_call_targets(image->binary, COMMON_CALLS);
        return call.target &&
               g_hash_table_contains(image->common_targets, GSIZE_TO_POINTER(call.target));
    }
    if (fact == FACT_CALLEE_IS_A_PART) {
        struct symbol symbol;
        return call.target && symtab_find(image->symtab, call.target, &symbol) &&
               symbol.address == call.target && strstr(symbol.name, ".part.");
    }
    const char *callee = symbol_reached(image, call);
    return callee &&
           (releases(callee) || (call.target && function_jumps_to_release(image, call.target)));
}
