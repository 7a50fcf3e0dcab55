#include "lockprof/html/stack_table.h"

#include "lockprof/base/names.h"

#include <string.h>

enum {
    MAX_PACKED_BYTES = 5 /* of one number */
};

/* The page's numbers for one profile's frames and stacks, plus one; 0 until they are used. */
struct numbering {
    uint32_t *frames;
    uint32_t *stacks;
};

struct stack_table {
    GHashTable *numberings;       /* by profile */
    GHashTable *function_numbers; /* by name, plus one */
    GPtrArray *functions;
    uint32_t stack_count;
    GString *packed; /* varints: each stack's depth, then its functions */
};

static void numbering_free(void *data)
{
    struct numbering *numbering = data;
    g_free(numbering->frames);
    g_free(numbering->stacks);
    g_free(numbering);
}

struct stack_table *stack_table_new(void)
{
    struct stack_table *table = g_new0(struct stack_table, 1);
    table->numberings = g_hash_table_new_full(NULL, NULL, NULL, numbering_free);
    table->function_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    table->functions = g_ptr_array_new();
    table->packed = g_string_new(NULL);
    return table;
}

void stack_table_free(struct stack_table *table)
{
    g_hash_table_unref(table->numberings);
    g_hash_table_unref(table->function_numbers);
    g_ptr_array_unref(table->functions);
    g_string_free(table->packed, TRUE);
    g_free(table);
}

static struct numbering *numbering_for(struct stack_table *table, const struct profile *profile)
{
    struct numbering *numbering = g_hash_table_lookup(table->numberings, profile);
    if (!numbering) {
        numbering = g_new(struct numbering, 1);
        numbering->frames = g_new0(uint32_t, profile->frames->len);
        numbering->stacks = g_new0(uint32_t, profile->stacks->len);
        g_hash_table_insert(table->numberings, (void *)profile, numbering);
    }
    return numbering;
}

static uint32_t function_number(struct stack_table *table, const char *name)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table->function_numbers, name));
    if (!number) {
        g_ptr_array_add(table->functions, (char *)name);
        number = table->functions->len;
        g_hash_table_insert(table->function_numbers, (char *)name, GUINT_TO_POINTER(number));
    }
    return number;
}

/* Seven bits a byte, lowest first. That halves the page, and the time to write and read it. */
static char *pack(char *end, uint32_t number)
{
    for (; number >= 0x80; number >>= 7)
        *end++ = (char)(number | 0x80);
    *end++ = (char)number;
    return end;
}

uint32_t stack_table_add(struct stack_table *table, const struct profile *profile, uint32_t stack)
{
    struct numbering *numbering = numbering_for(table, profile);
    if (numbering->stacks[stack])
        return numbering->stacks[stack] - 1;

    const struct profile_stack *source = profile_stack_at(profile, stack);
    size_t used = table->packed->len;
    g_string_set_size(table->packed, used + ((size_t)source->depth + 1) * MAX_PACKED_BYTES);
    char *end = pack(table->packed->str + used, source->depth);
    for (uint32_t i = 0; i < source->depth; i++) {
        uint32_t frame = source->frames[i], *number = &numbering->frames[frame];
        if (!*number)
            *number = function_number(table, profile_frame_at(profile, frame)->function);
        end = pack(end, *number - 1);
    }
    g_string_truncate(table->packed, (size_t)(end - table->packed->str));
    numbering->stacks[stack] = ++table->stack_count;
    return table->stack_count - 1;
}

static void write_function(struct json *json, const char *name)
{
    g_autofree char *short_name = name_shorten(name);
    json_begin_object(json, NULL);
    json_string(json, "name", short_name);
    if (strcmp(name, short_name) != 0)
        json_string(json, "full", name);
    if (name_is_lock_plumbing(name))
        json_bool(json, "plumbing", true);
    json_end_object(json);
}

void stack_table_write(const struct stack_table *table, struct json *json, const char *key)
{
    json_begin_object(json, key);
    json_begin_array(json, "functions");
    for (unsigned i = 0; i < table->functions->len; i++)
        write_function(json, g_ptr_array_index(table->functions, i));
    json_end_array(json);
    json_base64(json, "packed", table->packed->str, table->packed->len);
    json_end_object(json);
}
