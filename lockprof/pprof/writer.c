#include "lockprof/pprof/writer.h"

int64_t writer_string(struct writer *writer, const char *text)
{
    void *index;
    if (!text)
        return 0;
    if (!g_hash_table_lookup_extended(writer->string_indexes, text, NULL, &index)) {
        char *copy = g_strdup(text);
        index = GUINT_TO_POINTER(writer->strings->len);
        g_ptr_array_add(writer->strings, copy);
        g_hash_table_insert(writer->string_indexes, copy, index);
    }
    return GPOINTER_TO_UINT(index);
}

uint64_t *writer_locations(const struct writer *writer, uint32_t stack, GArray *ids)
{
    const struct profile_stack *frames = profile_stack_at(writer->profile, stack);
    uint64_t *list = (uint64_t *)g_array_set_size(ids, frames->depth)->data;
    for (uint32_t i = 0; i < frames->depth; i++)
        list[i] = frames->frames[frames->depth - 1 - i] + 1;
    return list;
}

Pb__Key writer_key(struct writer *writer, const struct row_key *key)
{
    Pb__Key message = PB__KEY__INIT;
    writer_locations(writer, key->stack, writer->stack_ids);
    message.acquired_at = writer_locations(writer, key->acquired_at, writer->acquired_ids);
    message.n_acquired_at = writer->acquired_ids->len;
    message.lock = key->lock;
    message.thread = key->thread;
    message.label_set = key->labels;
    message.mode = key->mode;
    message.traits = key->traits;
    return message;
}
