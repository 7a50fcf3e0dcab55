#include "lockprof/fleet/names.h"

#include "lockprof/base/moment.h"
#include "lockprof/fleet/rowbinary.h"
#include "lockprof/fleet/tables.h"
#include "lockprof/profile/observation_tables.h"

#include <xxhash.h>

/* Past this the memory of what was sent, mostly of earlier days by then, starts afresh. */
#define SENT_LIMIT 250000

struct names names_new(void)
{
    return (struct names){g_hash_table_new(NULL, NULL), g_byte_array_new(), g_byte_array_new()};
}

void names_clear(struct names *names)
{
    g_hash_table_unref(names->sent);
    g_byte_array_unref(names->keys);
    g_byte_array_unref(names->stacks);
}

void names_settle(struct names *names, bool arrived)
{
    if (!arrived || g_hash_table_size(names->sent) > SENT_LIMIT)
        g_hash_table_remove_all(names->sent);
    g_byte_array_unref(names->keys);
    g_byte_array_unref(names->stacks);
    names->keys = g_byte_array_new();
    names->stacks = g_byte_array_new();
}

struct batch_names batch_names_begin(struct names *names, const struct batch *batch)
{
    return (struct batch_names){names, batch, g_new0(uint64_t, batch->profile->stacks->len)};
}

void batch_names_end(struct batch_names *batch_names)
{
    g_free(batch_names->stack_hashes);
}

static uint64_t define(const struct batch_names *batch_names, GByteArray *rows,
                       const GByteArray *content)
{
    const char *service = batch_names->batch->deployment.service;
    uint16_t day = moment_day(batch_names->batch->end_ns);
    uint64_t hash = XXH3_64bits(content->data, content->len);
    uint64_t sent_key = hash ^ XXH3_64bits_withSeed(service, strlen(service), day);
    if (g_hash_table_add(batch_names->names->sent, GSIZE_TO_POINTER(sent_key))) {
        put_date(rows, day);
        put_string(rows, service);
        put_hash(rows, hash);
        g_byte_array_append(rows, content->data, content->len);
    }
    return hash;
}

static uint64_t stack_hash(struct batch_names *batch_names, uint32_t index)
{
    const struct profile *profile = batch_names->batch->profile;
    const struct profile_stack *stack = profile_stack_at(profile, index);
    uint64_t *hash = &batch_names->stack_hashes[index];
    if (*hash || stack->depth == 0)
        return *hash;

    struct nested frames = nested_begin(4);
    for (; frames.length < stack->depth; frames.length++) {
        const struct profile_frame *frame = profile_frame_at(profile, stack->frames[frames.length]);
        put_string(frames.columns[0], frame->function);
        put_string(frames.columns[1], frame->file);
        put_string(frames.columns[2], frame->module);
        put_integer(frames.columns[3], frame->line);
    }
    g_autoptr(GByteArray) content = g_byte_array_new();
    nested_end(&frames, content);
    return *hash = define(batch_names, batch_names->names->stacks, content);
}

uint64_t batch_names_remarked_key(struct batch_names *batch_names, const struct row_key *key,
                                  const char *remark)
{
    static const struct profile_lock no_lock = {.name = NAME_OTHER, .kind = LOCK_UNKNOWN};
    const struct profile *profile = batch_names->batch->profile;
    const struct profile_lock *lock =
        key->lock == NO_LOCK ? &no_lock : profile_lock_at(profile, key->lock);
    const struct profile_labels *labels = profile_labels_at(profile, key->labels);
    g_autoptr(GByteArray) content = g_byte_array_new();
    put_string(content, lock->name);
    put_byte(content, lock->kind);
    put_byte(content, key->mode);
    put_string(content, profile_thread_at(profile, key->thread)->name);
    put_length(content, 2 * labels->count + (remark != NULL));
    for (uint32_t i = 0; i < labels->count; i++) {
        put_string(content, labels->pairs[i].key);
        put_string(content, labels->pairs[i].value);
    }
    if (remark)
        put_string(content, remark);
    put_hash(content, stack_hash(batch_names, key->stack));
    put_hash(content, stack_hash(batch_names, key->acquired_at));
    return define(batch_names, batch_names->names->keys, content);
}

uint64_t batch_names_key(struct batch_names *batch_names, const struct row_key *key)
{
    g_autofree char *remark = key->traits ? g_strdup_printf(TRAITS_REMARK "%u", key->traits) : NULL;
    return batch_names_remarked_key(batch_names, key, remark);
}
