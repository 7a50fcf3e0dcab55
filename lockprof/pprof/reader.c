#include "lockprof/pprof/reader.h"
#include "lockprof/base/index.h"
#include "lockprof/base/path.h"
#include "lockprof/base/terminal.h"

struct string {
    struct wire_value raw;
    const char *interned; /* once used */
};

/* A mapping or function, by its strings; or a location, by its run of code->frames. */
struct entry {
    uint64_t id;
    const char *name, *file;
    uint32_t first_frame, frame_count;
};

struct table {
    GArray *entries;
    struct index index;
};

struct code {
    struct string *strings;
    size_t string_count;
    struct table mappings, functions, locations;
    GArray *frames;            /* uint32_t; each location's, leaf first */
    uint32_t simple_locations; /* ids 1 to this have one frame each, in order, as all of ours do */
    uint32_t stack[MAX_STACK_DEPTH];
};

enum {
    ENTRY_BYTES = 2 * sizeof(struct entry) + 32
};

bool reader_each(struct reader *reader, const char *field, size_t bytes_each,
                 bool (*read)(struct reader *reader, const void *message))
{
    struct wire_cursor cursor = wire_find(reader->wire, field);
    size_t count = cursor.count;
    bool own_samples = reader->is_ours && strcmp(field, "sample") == 0;
    if (!input_spend(reader->input, count, bytes_each))
        return false;
    for (struct wire_value value; wire_next(&cursor, &value);) {
        const void *message = own_samples ? wire_unpack_own_sample(reader->wire, value)
                                          : wire_unpack(reader->wire, &cursor, value);
        if (!message) {
            g_autofree char *what = g_strdup_printf("a %s is malformed or too large", field);
            return input_damaged(reader->input, what);
        }
        if (!read(reader, message) || reader->input->failed)
            return false;
        if (cursor.count % 4096 == 4095)
            progress_show("reading", count - cursor.count, count);
    }
    return true;
}

bool read_strings(struct reader *reader)
{
    struct wire_cursor cursor = wire_find(reader->wire, "string_table");
    if (!input_spend(reader->input, cursor.count, sizeof(struct string)))
        return false;
    struct code *code = reader->code = g_new0(struct code, 1);
    struct table *tables[] = {&code->mappings, &code->functions, &code->locations};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        tables[i]->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    code->frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    code->strings = g_try_new0(struct string, cursor.count + 1);
    if (!code->strings)
        return input_fail(reader->input, "there is not enough memory to read it");
    for (struct wire_value value; wire_next(&cursor, &value);) {
        if (!value.data)
            return input_damaged(reader->input, "a string is malformed");
        code->strings[code->string_count++].raw = value;
    }
    return true;
}

void code_free(struct code *code)
{
    if (!code)
        return;
    struct table *tables[] = {&code->mappings, &code->functions, &code->locations};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_array_unref(tables[i]->entries);
        index_clear(&tables[i]->index);
    }
    g_array_unref(code->frames);
    g_free(code->strings);
    g_free(code);
}

const char *reader_string(struct reader *reader, int64_t index)
{
    if ((uint64_t)index >= reader->code->string_count) {
        input_damaged(reader->input, "a string is missing");
        return "";
    }
    struct string *string = &reader->code->strings[index];
    if (!string->interned)
        string->interned = input_string(reader->input, string->raw.data, string->raw.number);
    /* The caller will hash it again. */
    return input_spend(reader->input, 1, string->raw.number) ? string->interned : "";
}

static const struct entry *table_find(struct table *table, uint64_t id)
{
    const struct entry *entries = (const struct entry *)table->entries->data;
    /* Writers nearly always count from 1. */
    if (id - 1 < table->entries->len && entries[id - 1].id == id)
        return &entries[id - 1];
    struct index_search search = index_search(&table->index, &id, sizeof id);
    for (uint32_t position; index_next(&search, &position);)
        if (entries[position].id == id)
            return &entries[position];
    return NULL;
}

static bool table_add(struct reader *reader, struct table *table, struct entry entry)
{
    struct index_search search = index_search(&table->index, &entry.id, sizeof entry.id);
    for (uint32_t position; index_next(&search, &position);)
        if (g_array_index(table->entries, struct entry, position).id == entry.id)
            return input_damaged(reader->input, "an id is used twice");
    g_array_append_val(table->entries, entry);
    index_add(&search);
    return true;
}

static bool read_mapping(struct reader *reader, const void *message)
{
    const Pb__Mapping *mapping = message;
    const char *path = reader_string(reader, mapping->filename);
    const char *name = reader->is_ours ? path : file_name_of(path);
    return table_add(reader, &reader->code->mappings,
                     (struct entry){.id = mapping->id, .name = name});
}

static bool read_function(struct reader *reader, const void *message)
{
    const Pb__Function *function = message;
    struct entry entry = {.id = function->id,
                          .name = reader_string(reader, function->name ?: function->system_name),
                          .file = reader_string(reader, function->filename)};
    return table_add(reader, &reader->code->functions, entry);
}

static bool add_frame(struct reader *reader, const struct profile_frame *frame)
{
    size_t text_bytes = strlen(frame->function) + strlen(frame->file) + strlen(frame->module);
    if (!input_spend(reader->input, 1, text_bytes + 2 * sizeof *frame))
        return false;
    uint32_t id = profile_intern_frame(reader->profile, frame);
    g_array_append_val(reader->code->frames, id);
    return true;
}

static bool read_location(struct reader *reader, const void *message)
{
    const Pb__Location *location = message;
    struct code *code = reader->code;
    const struct entry *mapping = table_find(&code->mappings, location->mapping_id);
    const char *module = mapping ? mapping->name : "";
    struct entry entry = {.id = location->id, .first_frame = code->frames->len};
    for (size_t i = 0; i < location->n_line; i++) {
        const Pb__Line *line = location->line[i];
        const struct entry *function = table_find(&code->functions, line->function_id);
        if (!function)
            return input_damaged(reader->input, "a function is missing");
        struct profile_frame frame = {function->name, function->file, module,
                                      (uint32_t)CLAMP(line->line, 0, UINT32_MAX)};
        if (!add_frame(reader, &frame))
            return false;
    }
    if (location->n_line == 0) {
        g_autofree char *name = g_strdup_printf("%s%s0x%" G_GINT64_MODIFIER "x", module,
                                                module[0] ? "+" : "", location->address);
        add_frame(reader, &(struct profile_frame){name, "", module, 0});
    }
    entry.frame_count = code->frames->len - entry.first_frame;
    if (entry.id == code->simple_locations + 1 && entry.id == code->frames->len &&
        entry.frame_count == 1)
        code->simple_locations++;
    return table_add(reader, &code->locations, entry);
}

bool read_code(struct reader *reader)
{
    return reader_each(reader, "mapping", ENTRY_BYTES, read_mapping) &&
           reader_each(reader, "function", ENTRY_BYTES, read_function) &&
           reader_each(reader, "location", ENTRY_BYTES, read_location);
}

uint32_t reader_stack(struct reader *reader, const uint64_t *location_ids, size_t count)
{
    struct code *code = reader->code;
    uint32_t *end = code->stack + MAX_STACK_DEPTH, *root = end;
    for (size_t i = 0; i < count; i++) {
        if (location_ids[i] - 1 < code->simple_locations && root > code->stack) {
            *--root = g_array_index(code->frames, uint32_t, location_ids[i] - 1);
            continue;
        }
        const struct entry *location = table_find(&code->locations, location_ids[i]);
        if (!location)
            return input_damaged(reader->input, "a location is missing");
        if (location->frame_count > root - code->stack)
            return input_fail(reader->input, "a stack has more than the limit of %d frames",
                              MAX_STACK_DEPTH);
        for (uint32_t j = 0; j < location->frame_count; j++)
            *--root = g_array_index(code->frames, uint32_t, location->first_frame + j);
    }
    uint32_t depth = (uint32_t)(end - root);
    if (depth == 0 || !input_spend(reader->input, depth + 8, sizeof *root))
        return 0;
    return profile_intern_stack(reader->profile, root, depth);
}
