#include "shim/python/names.h"

enum {
    TEXT_HEAD_BYTES = 64,
    MOST_TABLE_BYTES = 1 << 20
};

/* Returns how many bytes it wrote, or 0 if there is no room. */
static size_t encode(uint32_t letter, char *text, size_t room)
{
    size_t size = letter < 0x80 ? 1 : letter < 0x800 ? 2 : letter < 0x10000 ? 3 : 4;
    if (size > room)
        return 0;
    for (size_t i = size; i-- > 1; letter >>= 6)
        text[i] = (char)(0x80 | (letter & 0x3f));
    text[0] = (char)(size == 1 ? letter : (0xf00U >> size | letter));
    return size;
}

static bool read_text(const struct python_layout *layout, struct python_memory *memory,
                      uint64_t object, char *text, size_t size)
{
    const struct python_offsets *at = &layout->at;
    const unsigned is_compact = 8, is_ascii = 16;
    python_fetch(memory, object, TEXT_HEAD_BYTES);
    uint64_t length = python_word(memory, object + at->text_length);
    uint64_t state = python_number(memory, object + at->text_state, 4) >>
                     (layout->is_free_threaded && layout->minor >= 14 ? 8 : 2);
    size_t width = state & 7;
    uint64_t data = object + at->text_data + (state & is_ascii ? 0 : layout->minor < 12 ? 24 : 16);
    size_t count = length < size ? length : size - 1;
    if (!(state & is_compact) || (width != 1 && width != 2 && width != 4) ||
        !python_fetch(memory, data, count * width))
        return false;
    size_t used = 0;
    for (size_t i = 0, step = 1; i < count && step; i++)
        used += step = encode((uint32_t)python_number(memory, data + i * width, width) & 0x1fffff,
                              text + used, size - 1 - used);
    text[used] = '\0';
    return true;
}

struct table {
    struct python_memory *memory;
    uint64_t next, end;
};

static uint8_t take_byte(struct table *table)
{
    uint64_t left = table->next < table->end ? table->end - table->next : 0;
    if (left && !python_has(table->memory, table->next, 1) &&
        !python_fetch(table->memory, table->next,
                      left < sizeof table->memory->bytes ? left : sizeof table->memory->bytes))
        table->end = 0;
    return (uint8_t)python_number(table->memory, table->next++, 1);
}

static uint32_t take_number(struct table *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6)
        value |= ((byte = take_byte(table)) & 63) << shift;
    return value;
}

/* Each entry of 3.9 and 3.10 is a step in bytes and a step in lines. 3.9 gives where a line begins.
 */
static int64_t line_by_pairs(struct table *table, const struct python_place *place,
                             bool gives_starts)
{
    const int no_line = -128;
    int64_t line = place->first_line;
    for (int64_t bytes = 0; table->next < table->end;) {
        bytes += take_byte(table);
        int step = take_byte(table);
        step -= step > INT8_MAX ? 256 : 0;
        bool is_past = bytes > 2 * (int64_t)place->instruction;
        line += gives_starts ? !is_past * step : step == no_line ? 0 : step;
        if (is_past)
            return line;
    }
    return gives_starts ? line : -1;
}

/* From 3.11 on, an entry's first byte has its form and how many instructions it covers. */
static int64_t line_by_locations(struct table *table, const struct python_place *place)
{
    enum {
        SAME_LINE = 10,
        NO_COLUMNS = 13,
        LONG = 14,
        NO_LOCATION = 15
    };
    int64_t line = place->first_line;
    for (int64_t covered = 0; table->next < table->end;) {
        uint8_t head = take_byte(table);
        int form = head >> 3 & 15;
        if (!(head & 0x80))
            break;
        if (form == NO_COLUMNS || form == LONG) {
            uint32_t step = take_number(table);
            line += step & 1 ? -(int64_t)(step >> 1) : step >> 1;
            for (int i = 0; form == LONG && i < 3; i++)
                take_number(table);
        } else if (form != NO_LOCATION) {
            line += form >= SAME_LINE ? form - SAME_LINE : 0;
            table->next += form >= SAME_LINE ? 2 : 1;
        }
        if ((covered += (head & 7) + 1) > place->instruction)
            return line;
    }
    return -1;
}

static int64_t line_of(const struct python_layout *layout, struct python_memory *memory,
                       const struct python_place *place)
{
    uint64_t size = python_fetch_word(memory, place->lines + layout->at.bytes_size),
             data = place->lines + layout->at.bytes_data;
    struct table table = {memory, data, data + (size < MOST_TABLE_BYTES ? size : MOST_TABLE_BYTES)};
    if (place->instruction < 0 || size == 0)
        return place->first_line;
    return layout->minor >= 11 ? line_by_locations(&table, place)
                               : line_by_pairs(&table, place, layout->minor == 9);
}

bool python_name_place(const struct python_layout *layout, struct python_memory *memory,
                       const struct python_place *place, struct segment_code *named)
{
    int64_t line = line_of(layout, memory, place);
    named->line = (uint32_t)line;
    return line >= 0 && line <= INT32_MAX &&
           read_text(layout, memory, place->name, named->function, sizeof named->function) &&
           read_text(layout, memory, place->file, named->file, sizeof named->file);
}
