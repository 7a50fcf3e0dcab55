#include "lockprof/observe/acquisitions.h"

#include "lockprof/base/names.h"
#include "lockprof/base/text.h"
#include "lockprof/symbols/demangle.h"
#include "lockprof/symbols/machine_code.h"

enum {
    MOST_FRAMES = 12,
    MOST_FUNCTION_BYTES = 16384,
    MOST_OPEN = 4,
};

struct acquisition {
    const struct call_site *call;
    enum lock_mode mode;
    struct location operand; /* the global whose address was last taken before the call, if any */
};

/* Those that are open at one call site, in order. */
struct acquisitions {
    unsigned count;
    struct acquisition open[MOST_OPEN];
    unsigned global_count; /* of the addresses that the function has taken; the latest are kept */
    struct location globals[MOST_GLOBALS];
    struct location operand; /* of the call that is under way */
};

enum effect {
    EFFECT_NONE,
    EFFECT_TAKES,
    EFFECT_READS,
    EFFECT_RELEASES,
};

static enum effect effect_of(const char *symbol)
{
    g_autofree char *lowered = g_ascii_strdown(symbol, -1);
    if (!strstr(lowered, "lock") && !strstr(lowered, "mutex"))
        return EFFECT_NONE;
    g_autofree char *demangled = demangle(symbol), *clean = text_clean(demangled);
    g_autofree char *name = name_shorten(clean + strspn(clean, "_"));
    if (!name_is_lock_plumbing(name))
        return EFFECT_NONE;
    if (name_is_lock_release(name) || strstr(lowered, "unlock") || strchr(name, '~'))
        return EFFECT_RELEASES;
    const struct known_name *known = known_name(KNOWN_ACQUISITION, name, "");
    return !known ? EFFECT_NONE : known->value == MODE_READ ? EFFECT_READS : EFFECT_TAKES;
}

static void follow_call(struct address_space *space, struct acquisitions *list, uint64_t address,
                        struct location *operand)
{
    struct location callee = call_target_at(space, address);
    if (!callee.file)
        return;
    enum effect effect = effect_of(location_symbol(callee));
    if (effect == EFFECT_RELEASES && list->count > 0)
        list->count--;
    else if (effect != EFFECT_RELEASES && effect != EFFECT_NONE && list->count < MOST_OPEN)
        list->open[list->count++] =
            (struct acquisition){call_site_at(space, address),
                                 effect == EFFECT_READS ? MODE_READ : MODE_EXCLUSIVE, *operand};
    *operand = (struct location){0};
}

/* Reads `size` bytes from `end` on, which end with the call that is still under way. */
static void scan(struct address_space *space, struct code_end end, size_t size,
                 struct acquisitions *list)
{
    unsigned step = code_step(end.machine);
    for (size_t at = 0; step && at < size; at += step, end.bytes += step, end.address += step) {
        uint64_t global = code_address_taken(end);
        struct branch call = code_call(end);
        if (global)
            list->operand = list->globals[list->global_count++ % MOST_GLOBALS] =
                address_space_locate(space, global);
        else if (call.target || call.slot)
            follow_call(space, list, end.address, &list->operand);
    }
}

static const struct acquisitions *open_at(struct address_space *space, struct location site)
{
    struct acquisitions *list = g_hash_table_lookup(site.file->acquisitions, (void *)site.offset);
    if (list)
        return list;
    list = g_new0(struct acquisitions, 1);
    g_hash_table_insert(site.file->acquisitions, (void *)site.offset, list);
    uint64_t size = location_bytes_into_function(site);
    uint64_t start = address_space_address_of(space, site) - size;
    if (size > MOST_FUNCTION_BYTES)
        return list;
    g_autofree uint8_t *room = g_malloc0(LONGEST_CALL + size + 1);
    if (address_space_read(space, start, room + LONGEST_CALL, size) == size)
        scan(space, (struct code_end){site.file->machine, room + LONGEST_CALL, start}, size, list);
    return list;
}

static bool is_same_global(struct location a, struct location b)
{
    return a.file && a.file == b.file && a.offset == b.offset;
}

/* An address that is needed twice is taken early, and kept in a register. */
static bool names(const struct acquisitions *list, const struct acquisition *open,
                  struct location global)
{
    for (unsigned i = 0; !open->operand.file && i < MOST_GLOBALS; i++)
        if (is_same_global(list->globals[i], global))
            return true;
    return is_same_global(open->operand, global);
}

struct taking find_acquisition(struct address_space *space, const struct seen_stack *stack,
                               struct location global, enum lock_mode mode)
{
    const struct call_site *likely = NULL;
    unsigned end = MIN(stack->depth, stack->library_depth + MOST_FRAMES);
    for (unsigned depth = stack->library_depth; depth < end; depth++) {
        const struct call_site *frame = stack->frames[depth];
        const struct acquisitions *list = frame && frame->location.file->role == ROLE_OTHER
                                              ? open_at(space, frame->location)
                                              : NULL;
        for (unsigned i = list ? list->count : 0; i-- > 0;) {
            const struct acquisition *open = &list->open[i];
            if ((open->mode == MODE_READ) != (mode == MODE_READ))
                continue;
            if (names(list, open, global))
                return (struct taking){open->call, true};
            if (!open->operand.file)
                likely = likely ?: open->call;
        }
    }
    return (struct taking){likely, false};
}

static uint64_t address_of(struct address_space *space, struct location global)
{
    return global.file ? address_space_address_of(space, global) : 0;
}

uint64_t globals_before_call(struct address_space *space, const struct seen_stack *stack,
                             uint64_t addresses[MOST_GLOBALS])
{
    const struct call_site *caller =
        stack->library_depth < stack->depth ? stack->frames[stack->library_depth] : NULL;
    if (!caller)
        return 0;
    const struct acquisitions *list = open_at(space, caller->location);
    for (unsigned i = 0; i < MOST_GLOBALS; i++)
        addresses[i] = address_of(space, list->globals[i]);
    return address_of(space, list->operand);
}
