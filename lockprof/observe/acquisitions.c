#include "lockprof/observe/acquisitions.h"

#include "lockprof/base/names.h"
#include "lockprof/base/text.h"
#include "lockprof/symbols/demangle.h"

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
    if (function_is_among(name, "*rdlock* *shared_lock* *lock_shared* *Read*Lock* *read_lock*"))
        return EFFECT_READS;
    return function_is_among(name, "*_lock *::lock *_timedlock *_clocklock *wrlock *Lock *_enter "
                                   "*::lock_guard* *::unique_lock* *::scoped_lock*")
               ? EFFECT_TAKES
               : EFFECT_NONE;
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

/* `code` starts at `start`, and ends before the call that is still under way. */
static void scan_x86_64(struct address_space *space, const uint8_t *code, size_t size,
                        uint64_t start, struct acquisitions *list)
{
    struct location operand = {0};
    for (size_t at = 0; at + 6 < size; at++) {
        bool is_lea =
            (code[at] & 0xfb) == 0x48 && code[at + 1] == 0x8d && (code[at + 2] & 0xc7) == 5;
        int32_t distance;
        memcpy(&distance, code + at + 3, sizeof distance);
        if (is_lea)
            operand = list->globals[list->global_count++ % MOST_GLOBALS] =
                address_space_locate(space, start + at + 7 + (uint64_t)(int64_t)distance);
        else if (code[at] == 0xe8 || (code[at] == 0xff && code[at + 1] == 0x15))
            follow_call(space, list, start + at + (code[at] == 0xe8 ? 5 : 6), &operand);
    }
    list->operand = operand;
}

static void scan_aarch64(struct address_space *space, const uint8_t *code, size_t size,
                         uint64_t start, struct acquisitions *list)
{
    for (size_t at = 0; at + 4 < size; at += 4)
        if (code[at + 3] >> 2 == 0x25)
            follow_call(space, list, start + at + 4, &(struct location){0});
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
    g_autofree uint8_t *code = size > 0 && size <= MOST_FUNCTION_BYTES ? g_malloc(size) : NULL;
    if (code && address_space_read(space, start, code, size) == size)
        (site.file->machine == EM_X86_64 ? scan_x86_64 : scan_aarch64)(space, code, size, start,
                                                                       list);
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
