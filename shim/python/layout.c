#include "shim/python/layout.h"

enum {
    OLDEST = 9,
    FIRST_SELF_DESCRIBED = 13,
    NEWEST = 15,
    FINAL_RELEASE = 0xf,
    MOST_OFFSET = 16384,
};

#define DEBUG_COOKIE UINT64_C(0x7970677562656478) /* "xdebugpy" */

/*
 * From each version's headers. Up to 3.12 these are the offsets. From 3.13 on the interpreter lists
 * its own at the start of _PyRuntime, and these say where in that list each one is.
 */
// clang-format off
static const struct python_offsets tables[NEWEST - OLDEST + 1] = {
    {32,  0,  8,   8,  24, 176,  24,  32, 104,   0, 104, 112, 120,  40,   0,   8,  16,  32,  32,  16,  48,   0,   0},
    {32,  0,  8,   8,  24, 176,  24,  32,  96,   0, 104, 112, 120,  40,   0,   8,  16,  32,  32,  16,  48,   0,   0},
    {40,  0, 16,   8,  56, 152,  48,  32,  56,  68, 112, 128, 136,  72, 184,   8,  16,  32,  32,  16,  48,   0,   0},
    {40,  0, 72,   8,  56, 136,   8,   0,  56,  70, 112, 128, 136,  68, 192,   8,  16,  32,  32,  16,  40,   0,   0},
    {40, 64, 72, 168, 184, 192, 232, 240, 248, 264, 280, 296, 304, 312, 344, 360, 520, 528, 544, 552, 560,   0,   0},
    {40, 64, 72, 192, 208, 216, 256, 264, 272, 288, 320, 336, 344, 352, 384, 408, 600, 608, 624, 632, 640, 304, 392},
    {40, 64, 72, 192, 208, 240, 320, 328, 336, 352, 384, 400, 408, 416, 448, 472, 696, 704, 720, 728, 736, 368, 456},
};
// clang-format on

static bool read_own_offsets(struct python_layout *layout, struct python_memory *memory)
{
    const size_t list_bytes = 768, free_threaded = 16;
    if (!python_fetch(memory, layout->runtime, list_bytes) ||
        python_word(memory, layout->runtime) != DEBUG_COOKIE)
        return false;
    layout->is_free_threaded = python_word(memory, layout->runtime + free_threaded);
    union {
        struct python_offsets named;
        uint16_t each[sizeof(struct python_offsets) / sizeof(uint16_t)];
    } offsets = {layout->at};
    for (size_t i = 0; i < sizeof offsets.each / sizeof *offsets.each; i++) {
        uint64_t offset =
            offsets.each[i] ? python_word(memory, layout->runtime + offsets.each[i]) : 0;
        if (offset > MOST_OFFSET)
            return false;
        offsets.each[i] = (uint16_t)offset;
    }
    layout->at = offsets.named;
    return true;
}

enum python_presence python_find_layout(struct python_layout *layout, struct python_memory *memory,
                                        uint64_t (*symbol)(const void *context, const char *name))
{
    const void *context = memory->context;
    *layout = (struct python_layout){.code_type = symbol(context, "PyCode_Type")};
    if (!layout->code_type)
        return PYTHON_ABSENT;
    layout->runtime = symbol(context, "_PyRuntime");
    uint64_t version = python_fetch_word(memory, symbol(context, "Py_Version"));
    /* Before 3.11 only its functions tell. Offsets may move until a version's first release. */
    if (!symbol(context, "Py_Version"))
        layout->minor = symbol(context, "Py_NewRef")       ? 10
                        : symbol(context, "PyCMethod_New") ? 9
                                                           : 0;
    else if (version >> 24 == 3 && (version >> 4 & 0xf) == FINAL_RELEASE)
        layout->minor = version >> 16 & 0xff;
    if (!layout->runtime || layout->minor < OLDEST || layout->minor > NEWEST)
        return PYTHON_UNKNOWN;
    layout->at = tables[layout->minor - OLDEST];
    if (layout->minor >= FIRST_SELF_DESCRIBED)
        return read_own_offsets(layout, memory) ? PYTHON_KNOWN : PYTHON_UNKNOWN;
    /* Such a build has more in front of each object. */
    return symbol(context, "_Py_ForgetReference") ? PYTHON_UNKNOWN : PYTHON_KNOWN;
}
