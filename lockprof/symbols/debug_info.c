#include "lockprof/symbols/debug_info.h"

#include "lockprof/symbols/demangle.h"
#include "lockprof/symbols/intervals.h"

/* In the indexes, an entry is known by its place in memory: Dwarf_Die.addr. */
struct unit_index {
    GArray *functions; /* intervals of code */
    GArray *scopes;    /* intervals of entries, by the entry that they are nested in */
};

struct debug_info {
    Dwarf *dwarf;
    GArray *units;            /* intervals of code; .debug_aranges is often missing or partial */
    GHashTable *unit_indexes; /* by Dwarf_CU */

    /* No index leads to data, so units are scanned in turn, as far as a search needs. */
    Dwarf *scanning; /* `dwarf`, then the file that it shares with others, then NULL */
    Dwarf_CU *last_scanned;
    GHashTable *variables; /* by address */
    GHashTable *classes;   /* arrays of definitions, by unqualified name */
};

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;
    return dwarf_formref_die(dwarf_attr(die, attribute, &value), target) != NULL;
}

bool die_is_class(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

const char *die_file(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &index) != 0 ||
        !dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static bool is_scope(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           die_is_class(die);
}

static void free_unit_index(void *data)
{
    struct unit_index *index = data;
    g_array_unref(index->functions);
    g_array_unref(index->scopes);
    g_free(index);
}

struct debug_info *debug_info_new(Dwarf *dwarf)
{
    struct debug_info *info = g_new0(struct debug_info, 1);
    info->dwarf = info->scanning = dwarf;
    info->unit_indexes = g_hash_table_new_full(NULL, NULL, NULL, free_unit_index);
    info->variables = g_hash_table_new(NULL, NULL);
    info->classes =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    g_clear_pointer(&info->units, g_array_unref);
    g_hash_table_unref(info->unit_indexes);
    g_hash_table_unref(info->variables);
    g_hash_table_unref(info->classes);
    g_free(info);
}

/* Asking for a unit's split part would make libdw open whatever path the file names. */
static bool next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *die)
{
    return dwarf_get_units(dwarf, *unit, unit, NULL, NULL, die, NULL) == 0;
}

static bool die_at(struct debug_info *info, void *place, Dwarf_Die *die)
{
    return place && dwarf_die_addr_die(info->dwarf, place, die);
}

static bool find_die(struct debug_info *info, GArray *intervals, uint64_t key, Dwarf_Die *die)
{
    const struct interval *found = intervals_find(intervals, key);
    return found && die_at(info, (void *)found->value, die);
}

static void add_code(GArray *intervals, Dwarf_Die *die)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        if (low > 1) /* linkers put the code that they discard at 0 or 1 */
            intervals_add(intervals, low, high, (uintptr_t)die->addr);
}

bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
    if (!info->units) {
        info->units = intervals_new();
        for (Dwarf_CU *each = NULL; next_unit(info->dwarf, &each, unit);)
            add_code(info->units, unit);
        intervals_sort(info->units);
    }
    return find_die(info, info->units, address, unit);
}

/* Returns the place of the last entry that it saw. */
static void *index_scope(struct unit_index *index, Dwarf_Die *scope, unsigned depth)
{
    void *last = scope->addr;
    Dwarf_Die child;
    for_each_child (&child, scope) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            add_code(index->functions, &child);
        bool descend = depth < DEEPEST_NESTING && is_scope(&child);
        last = descend ? index_scope(index, &child, depth + 1) : child.addr;
    }
    if (depth > 0 && dwarf_tag(scope) != DW_TAG_lexical_block)
        intervals_add(index->scopes, (uintptr_t)scope->addr + 1, (uintptr_t)last + 1,
                      (uintptr_t)scope->addr);
    return last;
}

static struct unit_index *index_around(struct debug_info *info, Dwarf_Die *die)
{
    struct unit_index *index = g_hash_table_lookup(info->unit_indexes, die->cu);
    if (index)
        return index;
    index = g_new(struct unit_index, 1);
    *index = (struct unit_index){intervals_new(), intervals_new()};
    Dwarf_Die unit;
    if (dwarf_diecu(die, &unit, NULL, NULL))
        index_scope(index, &unit, 0);
    intervals_sort(index->functions);
    intervals_sort(index->scopes);
    g_hash_table_insert(info->unit_indexes, die->cu, index);
    return index;
}

bool debug_info_function(struct debug_info *info, Dwarf_Die *unit, uint64_t address,
                         Dwarf_Die *function)
{
    return find_die(info, index_around(info, unit)->functions, address, function);
}

/* 0 unless the variable lives at one fixed address. */
static uint64_t static_address(Dwarf_Die *variable)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Block block;
    Dwarf_Op *steps;
    size_t count;
    /* A look at the first byte spares libdw from decoding, and keeping, every local's location. */
    if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) != 0 ||
        block.length == 0 || (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx) ||
        dwarf_getlocation(&location, &steps, &count) != 0)
        return 0;
    Dwarf_Addr address = steps[0].number;
    if (steps[0].atom == DW_OP_addrx && (dwarf_getlocation_attr(&location, steps, &indexed) != 0 ||
                                         dwarf_formaddr(&indexed, &address) != 0))
        return 0;
    if (count == 2 && steps[1].atom == DW_OP_plus_uconst) /* merged with its neighbours */
        return address + steps[1].number;
    return count == 1 ? address : 0;
}

static void add_class(struct debug_info *info, Dwarf_Die *class)
{
    const char *name = dwarf_hasattr(class, DW_AT_declaration) ? NULL : dwarf_diename(class);
    if (!name)
        return;
    GPtrArray *definitions = g_hash_table_lookup(info->classes, name);
    if (!definitions)
        g_hash_table_insert(info->classes, (char *)name, definitions = g_ptr_array_new());
    g_ptr_array_add(definitions, class->addr);
}

static void scan_scope(struct debug_info *info, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    for_each_child (&child, scope) {
        uint64_t address = dwarf_tag(&child) == DW_TAG_variable ? static_address(&child) : 0;
        if (address)
            g_hash_table_insert(info->variables, (void *)address, child.addr);
        if (die_is_class(&child))
            add_class(info, &child);
        if (depth < DEEPEST_NESTING && is_scope(&child))
            scan_scope(info, &child, depth + 1);
    }
}

static bool scan_next_unit(struct debug_info *info)
{
    Dwarf_Die unit;
    while (info->scanning && !next_unit(info->scanning, &info->last_scanned, &unit)) {
        info->scanning = dwarf_getalt(info->scanning);
        info->last_scanned = NULL;
    }
    if (info->scanning)
        scan_scope(info, &unit, 0);
    return info->scanning != NULL;
}

bool debug_info_variable(struct debug_info *info, uint64_t start, Dwarf_Die *variable)
{
    while (!g_hash_table_contains(info->variables, (void *)start))
        if (!scan_next_unit(info))
            return false;
    return die_at(info, g_hash_table_lookup(info->variables, (void *)start), variable);
}

bool debug_info_complete_type(struct debug_info *info, Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    if (!name)
        return false;
    g_autofree char *wanted = debug_info_name(info, type);
    guint tried = 0;
    do {
        GPtrArray *definitions = g_hash_table_lookup(info->classes, name);
        for (Dwarf_Die each; definitions && tried < definitions->len;) {
            if (!die_at(info, definitions->pdata[tried++], &each))
                continue;
            g_autofree char *found = debug_info_name(info, &each);
            if (strcmp(found, wanted) == 0) {
                *type = each;
                return true;
            }
        }
    } while (scan_next_unit(info));
    return false;
}

static const char *linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute value;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &value));
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &value));
    return name && is_mangled(name) ? name : NULL;
}

static const char *own_name(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    if (name)
        return name;
    return dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
}

/* Moves to the scope in which the entry was first declared. */
static bool enter_parent(struct debug_info *info, Dwarf_Die *die)
{
    for (unsigned hops = 0; hops < DEEPEST_NESTING; hops++)
        if (!die_follow(die, DW_AT_abstract_origin, die) &&
            !die_follow(die, DW_AT_specification, die))
            return find_die(info, index_around(info, die)->scopes, (uintptr_t)die->addr, die);
    return false;
}

char *debug_info_name(struct debug_info *info, Dwarf_Die *die)
{
    GString *name = g_string_new("");
    Dwarf_Die scope = *die;
    for (unsigned depth = 0; depth < DEEPEST_NESTING; depth++) {
        const char *whole = die_is_class(&scope) ? NULL : linkage_name(&scope);
        g_autofree char *part = demangle(whole ? whole : own_name(&scope));
        g_string_prepend(name, depth > 0 ? "::" : "");
        g_string_prepend(name, part);
        if (whole || !enter_parent(info, &scope))
            break;
    }
    return g_string_free(name, false);
}
