#include "lockprof/symbols/member_path.h"

#include <inttypes.h>

enum {
    MOST_TYPES_VISITED = 10000, /* nested unions can offer exponentially many ways */
    MOST_DIMENSIONS = 16
};

struct search {
    struct debug_info *info;
    GString *path;
    unsigned visited;
    /* If no way ends at a lock, as when one was constructed in a buffer: the first dead end. */
    char *dead_end;
    uint64_t dead_end_offset;
};

static bool is_lock(struct search *search, Dwarf_Die *type)
{
    static const char *const c_types[] = {"pthread_mutex_t",
                                          "pthread_rwlock_t",
                                          "pthread_spinlock_t",
                                          "pthread_cond_t",
                                          "pthread_barrier_t",
                                          "sem_t",
                                          "mtx_t",
                                          "cnd_t",
                                          NULL};
    static const char *const std_types[] = {
        "mutex",        "recursive_mutex",    "timed_mutex",        "recursive_timed_mutex",
        "shared_mutex", "shared_timed_mutex", "condition_variable", NULL};
    const char *name = dwarf_diename(type);
    if (!name || !g_strv_contains(std_types, name))
        return name && g_strv_contains(c_types, name);
    g_autofree char *qualified = debug_info_name(search->info, type);
    return g_str_has_prefix(qualified, "std::");
}

static bool is_alias(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_atomic_type;
}

/* A variable's, member's or element's type, past qualifiers and all typedefs but a lock's. */
static bool type_of(struct search *search, Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute value;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &value), type))
        return false;
    while (search->visited++ < MOST_TYPES_VISITED) {
        if (die_follow(type, DW_AT_signature, type))
            continue;
        if (!is_alias(type) || is_lock(search, type))
            return true;
        if (!die_follow(type, DW_AT_type, type))
            break;
    }
    return false;
}

static bool complete(struct search *search, Dwarf_Die *type)
{
    return !dwarf_hasattr(type, DW_AT_declaration) || debug_info_complete_type(search->info, type);
}

static bool read_number(Dwarf_Die *die, unsigned attribute, Dwarf_Word *number)
{
    Dwarf_Attribute value;
    return dwarf_formudata(dwarf_attr(die, attribute, &value), number) == 0;
}

/* Returns how many dimensions there are. The length of a flexible one is 0. */
static unsigned read_dimensions(Dwarf_Die *array, Dwarf_Word lengths[MOST_DIMENSIONS])
{
    unsigned count = 0;
    Dwarf_Die child;
    for_each_child (&child, array) {
        if (dwarf_tag(&child) != DW_TAG_subrange_type)
            continue;
        if (count == MOST_DIMENSIONS)
            return 0;
        Dwarf_Word *length = &lengths[count++];
        if (!read_number(&child, DW_AT_count, length))
            *length = read_number(&child, DW_AT_upper_bound, length) ? *length + 1 : 0;
    }
    return count;
}

/* 0 if unknown. libdw's own answer fails on an array of a class that another unit defines. */
static uint64_t size_of(struct search *search, Dwarf_Die type)
{
    uint64_t elements = 1;
    Dwarf_Word size, lengths[MOST_DIMENSIONS];
    while (dwarf_tag(&type) == DW_TAG_array_type) {
        for (unsigned i = read_dimensions(&type, lengths); i > 0; i--)
            elements *= lengths[i - 1];
        if (!type_of(search, &type, &type))
            return 0;
    }
    return complete(search, &type) && dwarf_aggregate_size(&type, &size) == 0 ? elements * size : 0;
}

static bool descend(struct search *search, Dwarf_Die *type, uint64_t offset, unsigned depth);

static bool descend_array(struct search *search, Dwarf_Die *array, uint64_t offset, unsigned depth)
{
    Dwarf_Die element;
    Dwarf_Word lengths[MOST_DIMENSIONS], indexes[MOST_DIMENSIONS];
    unsigned count = read_dimensions(array, lengths);
    uint64_t size = type_of(search, array, &element) ? size_of(search, element) : 0;
    if (count == 0 || size <= 1) /* an index into raw bytes says no more than an offset */
        return false;
    indexes[0] = offset / size;
    for (unsigned i = count - 1; i > 0; i--) {
        if (lengths[i] == 0)
            return false;
        indexes[i] = indexes[0] % lengths[i];
        indexes[0] /= lengths[i];
    }
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(search->path, "[%" PRIu64 "]", indexes[i]);
    return descend(search, &element, offset % size, depth);
}

/* False for what has no fixed place in the object: a method, a static member, a virtual base. */
static bool member_start(Dwarf_Die *member, Dwarf_Word *start)
{
    int tag = dwarf_tag(member);
    *start = 0;
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(member, DW_AT_declaration) || dwarf_hasattr(member, DW_AT_bit_size))
        return false;
    return !dwarf_hasattr(member, DW_AT_data_member_location) ||
           read_number(member, DW_AT_data_member_location, start);
}

static void append_member(GString *path, Dwarf_Die *member)
{
    const char *name = dwarf_diename(member);
    bool is_std_array = g_strcmp0(name, "_M_elems") == 0 || g_strcmp0(name, "__elems_") == 0;
    if (name && !is_std_array)
        g_string_append_printf(path, ".%s", name);
}

/* Members can overlap, in a union or as empty bases, so each that holds the offset is tried. */
static bool descend_class(struct search *search, Dwarf_Die *class, uint64_t offset, unsigned depth)
{
    size_t length = search->path->len;
    Dwarf_Die member, type;
    Dwarf_Word start;
    for_each_child (&member, class) {
        if (!member_start(&member, &start) || start > offset || !type_of(search, &member, &type))
            continue;
        /* Looking for a definition is slow, and a later member may show that it is not needed. */
        Dwarf_Die next = member;
        Dwarf_Word next_start;
        if (dwarf_siblingof(&next, &next) == 0 && dwarf_tag(&next) == DW_TAG_member &&
            member_start(&next, &next_start) && next_start > start && next_start <= offset)
            continue;
        uint64_t size = size_of(search, type);
        if (size != 0 && offset - start >= size)
            continue;
        append_member(search->path, &member);
        if (descend(search, &type, offset - start, depth))
            return true;
        g_string_truncate(search->path, length);
    }
    return false;
}

/* True if it reached a lock. */
static bool descend(struct search *search, Dwarf_Die *type, uint64_t offset, unsigned depth)
{
    if (offset == 0 && is_lock(search, type))
        return true;
    size_t length = search->path->len;
    if (depth < DEEPEST_NESTING && dwarf_tag(type) == DW_TAG_array_type &&
        descend_array(search, type, offset, depth + 1))
        return true;
    if (depth < DEEPEST_NESTING && die_is_class(type) && complete(search, type) &&
        descend_class(search, type, offset, depth + 1))
        return true;
    if (!search->dead_end) {
        search->dead_end = g_strndup(search->path->str, length);
        search->dead_end_offset = offset;
    }
    return false;
}

uint64_t append_member_path(struct debug_info *info, Dwarf_Die *variable, uint64_t offset,
                            GString *path)
{
    struct search search = {.info = info, .path = path};
    Dwarf_Die type;
    if (!type_of(&search, variable, &type))
        return offset;
    bool is_found = descend(&search, &type, offset, 0);
    if (!is_found)
        g_string_assign(path, search.dead_end);
    g_free(search.dead_end);
    return is_found ? 0 : search.dead_end_offset;
}
