#include "lockprof/collect/translator.h"

#include "lockprof/collect/process.h"
#include "lockprof/collect/takers.h"
#include "lockprof/profile/processes.h"
#include "lockprof/python/stacks.h"

#define LABELS_OTHER 1

static const struct profile_frame truncated_frame = {.function = NAME_TRUNCATED};
static const struct profile_frame unknown_frame = {.function = NAME_UNKNOWN};

void host_names_init(struct host_names *names, struct symbols *symbols)
{
    *names = (struct host_names){
        .symbols = symbols,
        .locks = g_ptr_array_new_with_free_func(g_free),

        .threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void host_names_clear(struct host_names *names)
{
    g_ptr_array_unref(names->locks);

    g_hash_table_unref(names->threads);
    python_sources_free(names->sources);
}

void host_names_trim(struct host_names *names)
{
    if (g_hash_table_size(names->threads) >= 2 * SEGMENT_THREADS)
        g_hash_table_remove_all(names->threads);
}

void translator_clear(struct translator *translator)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        g_free(translator->known[table]);
    g_clear_pointer(&translator->frames, g_hash_table_unref);
    g_clear_pointer(&translator->sites, g_hash_table_unref);
    g_clear_pointer(&translator->releases, g_hash_table_unref);
    g_clear_pointer(&translator->sole_takers, g_hash_table_unref);
    g_clear_pointer(&translator->takers, takers_free);
    g_clear_pointer(&translator->thread_ids, g_hash_table_unref);
}

uint32_t translate_once(struct translator *translator, enum segment_table table, uint32_t index,
                        translation *translate)
{
    segment_copy_add_names(translator->copy);
    if (!translator->known[table])
        translator->known[table] = g_new0(uint32_t, translator->copy->header.counts[table]);
    if (translator->known[table][index] == 0)
        translator->known[table][index] = 1 + translate(translator, index);
    return translator->known[table][index] - 1;
}

static void add_build(struct profile *profile, const struct segment_module *module)
{
    g_autoptr(GString) hex = g_string_new(NULL);
    for (uint32_t i = 0; i < module->build_id_size; i++)
        g_string_append_printf(hex, "%02x", module->build_id[i]);
    profile_add_build(profile, hex->str);
}

struct module *translator_module(struct translator *translator, segment_address address)
{
    segment_copy_add_names(translator->copy);
    uint64_t index = address >> SEGMENT_OFFSET_BITS;
    if (index == 0 || index >= translator->copy->header.counts[TABLE_MODULES] ||
        !translator->copy->modules[index].ready)
        return NULL;
    if (!translator->modules[index]) {
        const struct segment_module *record = &translator->copy->modules[index];
        struct module_identity identity = {record->path, record->build_id, record->build_id_size,
                                           .pid = translator->names->pid};
        translator->modules[index] = symbols_module(translator->names->symbols, &identity);
        add_build(translator->profile, record);
        const char *problem = module_problem(translator->modules[index]);
        if (problem)
            profile_add_note(translator->profile, "%s", problem);
    }
    return translator->modules[index];
}

/* Stacks share most of their frames. `frame` is known by its address, so it must stay there. */
static void append_frame(struct translator *translator, GArray *path,
                         const struct profile_frame *frame)
{
    if (!translator->frames)
        translator->frames = g_hash_table_new(NULL, NULL);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(translator->frames, frame));
    if (known == 0) {
        known = 1 + profile_intern_frame(translator->profile, frame);
        g_hash_table_insert(translator->frames, (void *)frame, GUINT_TO_POINTER(known));
    }
    uint32_t id = known - 1;
    g_array_append_val(path, id);
}

/* The frame of an address that is in no module. */
static const struct profile_frame *generated_frame(const struct translator *translator,
                                                   segment_address address)
{
    const struct segment_header *header = &translator->copy->header;
    struct process_identity process = {translator->names->pid, header->pid, translator->names->uid,
                                       (int64_t)header->start_unix_ns};
    return symbols_generated_frame(translator->names->symbols, &process, address) ?: &unknown_frame;
}

struct sources *translator_sources(struct translator *translator)
{
    struct host_names *names = translator->names;
    names->sources = names->sources ?: python_sources_new();
    python_sources_choose(names->sources, names->pid,
                          (int64_t)translator->copy->header.start_unix_ns);
    return names->sources;
}

static uint32_t intern_code(struct translator *translator, uint32_t index)
{
    GStringChunk *strings = g_string_chunk_new(sizeof(struct segment_code));
    struct profile_frame frame =
        python_frame_of(translator_sources(translator), &translator->copy->codes[index], strings);
    uint32_t id = profile_intern_frame(translator->profile, &frame);
    g_string_chunk_free(strings);
    return id;
}

static uint32_t with_python(struct translator *translator, const GArray *path,
                            const segment_address *frames, uint32_t depth)
{
    struct python_call calls[SEGMENT_MAX_FRAMES];
    uint32_t count = 0;
    for (; count < depth; count++) {
        uint32_t index = (uint32_t)frames[count];
        if (!index || index >= translator->copy->header.counts[TABLE_CODES] ||
            !translator->copy->codes[index].ready)
            break;
        uint32_t id = translate_once(translator, TABLE_CODES, index, intern_code);
        calls[count] = (struct python_call){*profile_frame_at(translator->profile, id),
                                            frames[count] & FRAME_IS_ENTRY};
    }
    return python_weave(translator->profile, path, calls, count, count < depth);
}

static uint32_t intern_addresses(struct translator *translator, const segment_address *leaf_first,
                                 uint32_t depth, bool truncated)
{
    uint32_t whole_depth = depth;
    while (depth > 0 && frame_address_is_python(leaf_first[depth - 1]))
        depth--;
    uint32_t first_python = depth;
    g_autoptr(GArray) path = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), depth + 1);
    if (truncated)
        append_frame(translator, path, &truncated_frame);
    /* A walk that left all modules has met generated code, or a word that is no address. */
    if (truncated && depth > 1 && !translator_module(translator, leaf_first[depth - 1]) &&
        generated_frame(translator, leaf_first[depth - 1]) == &unknown_frame)
        depth--;
    /* A function that ended in a tail call, as to an unlock, is known only from the call to it. */
    const struct profile_frame *callee = NULL;
    while (depth-- > 0) {
        struct module *module = translator_module(translator, leaf_first[depth]);
        uint64_t offset = segment_address_offset(leaf_first[depth]);
        size_t count = 1;
        const struct profile_frame *frames = module
                                                 ? module_frames(module, offset, &count)
                                                 : generated_frame(translator, leaf_first[depth]);
        if (callee && strcmp(callee->function, frames[0].function) != 0)
            append_frame(translator, path, callee);
        callee = module ? module_callee(module, offset) : NULL;
        /* The head of a function that the compiler split is no caller of its other part. */
        if (callee && strcmp(callee->function, frames[count - 1].function) == 0 &&
            module_fact(module, offset, FACT_CALLEE_IS_A_PART))
            count--;
        for (size_t i = 0; i < count; i++)
            append_frame(translator, path, &frames[i]);
    }
    if (callee)
        append_frame(translator, path, callee);
    if (first_python < whole_depth)
        return with_python(translator, path, leaf_first + first_python, whole_depth - first_python);
    return profile_intern_stack(translator->profile, (const uint32_t *)(void *)path->data,
                                path->len);
}

static uint32_t intern_stack(struct translator *translator, uint32_t index)
{
    const struct segment_stack *stack = &translator->copy->stacks[index];
    if (index == 0 || stack->depth == 0)
        return profile_intern_marker(translator->profile, index == 0 ? NAME_OTHER : NAME_UNKNOWN);
    return intern_addresses(translator, &translator->copy->frames[stack->first_frame], stack->depth,
                            stack->truncated);
}

uint32_t translate_stack(struct translator *translator, uint32_t stack)
{
    return translate_once(translator, TABLE_STACKS, stack, intern_stack);
}

uint32_t translate_site(struct translator *translator, segment_address return_address)
{
    if (return_address == 0)
        return 0;
    if (!translator->sites)
        translator->sites = g_hash_table_new(NULL, NULL);
    void *key = GSIZE_TO_POINTER(return_address);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(translator->sites, key));
    if (known == 0) {
        known = 1 + intern_addresses(translator, &return_address, 1, false);
        g_hash_table_insert(translator->sites, key, GUINT_TO_POINTER(known));
    }
    return known - 1;
}

static int32_t tid_here(struct translator *translator, int32_t own_tid)
{
    if (translator->names->pid == translator->copy->header.pid)
        return own_tid;
    if (!translator->thread_ids)
        translator->thread_ids = process_thread_ids(translator->names->pid);
    return GPOINTER_TO_INT(g_hash_table_lookup(translator->thread_ids, GINT_TO_POINTER(own_tid)));
}

/* /proc also knows of names given behind the shim's back. It is asked once for each name. */
static uint32_t intern_named_thread(struct translator *translator, int32_t tid,
                                    const char *recorded)
{
    struct host_names *names = translator->names;
    g_autofree char *key = g_strdup_printf("%d %s", tid, recorded);
    char *name = g_hash_table_lookup(names->threads, key);
    if (!name && names->pid != 0 && g_hash_table_size(names->threads) < 2 * SEGMENT_THREADS) {
        name = process_thread_name(names->pid, tid_here(translator, tid));
        name = name ? name : g_strdup(recorded);
        g_hash_table_insert(names->threads, g_steal_pointer(&key), name);
    }
    return profile_intern_thread_of(translator->profile, name ? name : recorded, tid,
                                    names->process.pid);
}

static uint32_t intern_thread(struct translator *translator, uint32_t index)
{
    const struct segment_thread *thread = &translator->copy->threads[index];
    if (index == 0 || !thread->ready)
        return profile_intern_thread(translator->profile, NAME_OTHER, 0);
    return intern_named_thread(translator, thread->tid, thread->name);
}

uint32_t translate_thread(struct translator *translator, uint32_t thread)
{
    return translate_once(translator, TABLE_THREADS, thread, intern_thread);
}

uint32_t translate_tid(struct translator *translator, int32_t tid)
{
    if (tid <= 0)
        return 0;
    segment_copy_add_names(translator->copy);
    for (uint32_t i = translator->copy->header.counts[TABLE_THREADS] - 1; i > 0; i--)
        if (translator->copy->threads[i].tid == tid)
            return translate_thread(translator, i);
    return intern_named_thread(translator, tid, "");
}

/* `text` ends in a zero byte. */
uint32_t translate_label_text(struct translator *translator, const char *text, size_t size)
{
    struct profile_label pairs[SEGMENT_LABEL_BYTES / 2];
    uint32_t count = 0;
    for (const char *end = text + size; text < end && *text && count < G_N_ELEMENTS(pairs);) {
        const char *value = MIN(text + strlen(text) + 1, end - 1);
        pairs[count++] = (struct profile_label){text, value};
        text = value + strlen(value) + 1;
    }
    return profile_intern_labels(translator->profile, pairs, count);
}

static uint32_t intern_labels(struct translator *translator, uint32_t index)
{
    const struct segment_labels *labels = &translator->copy->labels[index];
    if (index == LABELS_OTHER || !labels->ready)
        return profile_intern_labels(translator->profile,
                                     &(struct profile_label){NAME_OTHER, NAME_OTHER}, 1);
    return translate_label_text(translator, labels->text, sizeof labels->text);
}

uint32_t translate_labels(struct translator *translator, uint32_t labels)
{
    return labels == 0 ? 0 : translate_once(translator, TABLE_LABELS, labels, intern_labels);
}
