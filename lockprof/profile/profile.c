#include "lockprof/profile/profile.h"

#include "lockprof/base/index.h"
#include "lockprof/base/names.h"
#include "lockprof/base/text.h"
#include "lockprof/profile/frame_kinds.h"
#include "lockprof/profile/observation_tables.h"

/* Strings are interned first, so the other tables can compare and hash their pointers. */
struct profile_index {
    GHashTable *strings;
    GStringChunk *text;
    GArray *plumbing; /* int8_t for each frame: 1 if it is, -1 if not, 0 until asked */
    struct index frames, stacks, locks, threads, labels, rows;
};

static GArray *new_table(size_t element_size)
{
    return g_array_new(FALSE, TRUE, (guint)element_size);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->index = g_new0(struct profile_index, 1);
    profile->index->strings = g_hash_table_new(g_str_hash, g_str_equal);
    profile->index->text = g_string_chunk_new(4096);
    profile->index->plumbing = new_table(sizeof(int8_t));
    profile->commands = g_ptr_array_new();
    profile->builds = g_ptr_array_new();
    profile->notes = g_ptr_array_new();
    profile->processes = new_table(sizeof(struct profile_process));
    profile->spans = new_table(sizeof(struct span));
    profile->frames = new_table(sizeof(struct profile_frame));
    profile->stacks = new_table(sizeof(struct profile_stack));
    profile->locks = new_table(sizeof(struct profile_lock));
    profile->threads = new_table(sizeof(struct profile_thread));
    profile->labels = new_table(sizeof(struct profile_labels));
    profile->rows = new_table(sizeof(struct profile_row));
    profile->ticks = new_table(sizeof(struct profile_tick));
    profile->lock_ticks = new_table(sizeof(struct profile_lock_tick));
    profile->exemplars = new_table(sizeof(struct profile_wait));
    profile->live_waits = new_table(sizeof(struct profile_wait));
    profile->stalls = new_table(sizeof(struct profile_stall));
    profile->stall_threshold_ns = STALL_LOG_UNSET;
    profile->observation = observation_new();

    profile->sampler = profile->filter = profile_intern_string(profile, "");
    profile->coverage = COVERAGE_ALL;
    profile->has_intervals = true;
    profile_intern_stack(profile, NULL, 0);
    profile_intern_thread(profile, "", 0);
    profile_intern_labels(profile, NULL, 0);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (guint i = 0; i < profile->stacks->len; i++)
        g_free((void *)profile_stack_at(profile, i)->frames);
    for (guint i = 0; i < profile->labels->len; i++)
        g_free((void *)profile_labels_at(profile, i)->pairs);
    for (guint i = 0; i < profile->locks->len; i++) {
        g_free(profile_lock_at(profile, i)->wait.weights);
        g_free(profile_lock_at(profile, i)->hold.weights);
    }
    GArray *tables[] = {profile->spans,     profile->frames,     profile->stacks,
                        profile->locks,     profile->threads,    profile->labels,
                        profile->rows,      profile->ticks,      profile->lock_ticks,
                        profile->exemplars, profile->live_waits, profile->stalls,
                        profile->processes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_ptr_array_unref(profile->commands);
    g_ptr_array_unref(profile->builds);
    g_ptr_array_unref(profile->notes);
    observation_free(profile->observation);

    struct profile_index *index = profile->index;
    struct index *indexes[] = {&index->frames,  &index->stacks, &index->locks,
                               &index->threads, &index->labels, &index->rows};
    for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++)
        index_clear(indexes[i]);
    g_hash_table_unref(index->strings);
    g_array_unref(index->plumbing);
    g_string_chunk_free(index->text);
    g_free(index);
    g_free(profile);
}

const char *profile_intern_string(struct profile *profile, const char *text)
{
    if (!text)
        text = "";
    g_autofree char *cleaned = text_is_plain(text) ? NULL : text_clean(text);
    if (cleaned)
        text = cleaned;
    char *known = g_hash_table_lookup(profile->index->strings, text);
    if (!known) {
        known = g_string_chunk_insert(profile->index->text, text);
        g_hash_table_add(profile->index->strings, known);
    }
    return known;
}

uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame)
{
    struct profile_frame own = {profile_intern_string(profile, frame->function),
                                profile_intern_string(profile, frame->file),
                                profile_intern_string(profile, frame->module), frame->line};
    uintptr_t key[] = {(uintptr_t)own.function, (uintptr_t)own.file, (uintptr_t)own.module,
                       own.line};
    struct index_search search = index_search(&profile->index->frames, key, sizeof key);
    for (uint32_t id; index_next(&search, &id);) {
        const struct profile_frame *known = profile_frame_at(profile, id);
        if (known->function == own.function && known->file == own.file &&
            known->module == own.module && known->line == own.line)
            return id;
    }
    g_array_append_val(profile->frames, own);
    return index_add(&search);
}

bool profile_frame_is_plumbing(const struct profile *profile, uint32_t frame)
{
    GArray *verdicts = profile->index->plumbing;
    if (frame >= verdicts->len)
        g_array_set_size(verdicts, profile->frames->len);
    int8_t *verdict = &g_array_index(verdicts, int8_t, frame);
    if (!*verdict)
        *verdict = frame_is_plumbing(profile_frame_at(profile, frame)) ? 1 : -1;
    return *verdict > 0;
}

void profile_mark_plumbing(const struct profile *profile, uint32_t frame)
{
    if (!profile_frame_is_plumbing(profile, frame))
        g_array_index(profile->index->plumbing, int8_t, frame) = 1;
}

uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, uint32_t depth)
{
    size_t size = depth * sizeof *frames;
    struct index_search search = index_search(&profile->index->stacks, frames, size);
    for (uint32_t id; index_next(&search, &id);) {
        const struct profile_stack *known = profile_stack_at(profile, id);
        if (known->depth == depth && (depth == 0 || memcmp(known->frames, frames, size) == 0))
            return id;
    }
    struct profile_stack own = {g_memdup2(frames, size), depth};
    g_array_append_val(profile->stacks, own);
    return index_add(&search);
}

uint32_t profile_intern_marker(struct profile *profile, const char *name)
{
    uint32_t frame = profile_intern_frame(profile, &(struct profile_frame){.function = name});
    return profile_intern_stack(profile, &frame, 1);
}

uint32_t profile_intern_sleep(struct profile *profile, const char *name, enum lock_kind kind,
                              uint32_t callers)
{
    name = profile_intern_string(profile, name);
    struct profile_lock own = {name, kind, callers, .joined_name = name};
    uintptr_t key[] = {(uintptr_t)name, kind, callers};
    struct index_search search = index_search(&profile->index->locks, key, sizeof key);
    for (uint32_t id; index_next(&search, &id);) {
        const struct profile_lock *known = profile_lock_at(profile, id);
        if (known->name == name && known->kind == kind && known->callers == callers)
            return id;
    }
    own.group = kind_meaning(kind)->group;
    own.reason = profile_intern_string(profile, "");
    g_array_append_val(profile->locks, own);
    return index_add(&search);
}

uint32_t profile_intern_lock(struct profile *profile, const char *name, enum lock_kind kind)
{
    return profile_intern_sleep(profile, name, kind, 0);
}

uint32_t profile_intern_thread(struct profile *profile, const char *name, int32_t tid)
{
    struct profile_thread own = {profile_intern_string(profile, name), .tid = tid};
    uintptr_t key[] = {(uintptr_t)own.name, (uint32_t)tid};
    struct index_search search = index_search(&profile->index->threads, key, sizeof key);
    for (uint32_t id; index_next(&search, &id);) {
        const struct profile_thread *known = profile_thread_at(profile, id);
        if (known->name == own.name && known->tid == tid)
            return id;
    }
    g_array_append_val(profile->threads, own);
    return index_add(&search);
}

static int compare_labels(const void *left, const void *right)
{
    const struct profile_label *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->value, b->value);
}

uint32_t profile_intern_labels(struct profile *profile, const struct profile_label *pairs,
                               uint32_t count)
{
    g_autofree struct profile_label *sorted = g_new(struct profile_label, count + 1);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (struct profile_label){profile_intern_string(profile, pairs[i].key),
                                           profile_intern_string(profile, pairs[i].value)};
    qsort(sorted, count, sizeof *sorted, compare_labels);

    size_t size = count * sizeof *sorted;
    struct index_search search = index_search(&profile->index->labels, sorted, size);
    for (uint32_t id; index_next(&search, &id);) {
        const struct profile_labels *known = profile_labels_at(profile, id);
        if (known->count == count && memcmp(known->pairs, sorted, size) == 0)
            return id;
    }
    struct profile_labels own = {g_steal_pointer(&sorted), count};
    g_array_append_val(profile->labels, own);
    return index_add(&search);
}

void profile_expect_rows(struct profile *profile, uint32_t count)
{
    if (profile->rows->len)
        return;
    g_array_unref(profile->rows);
    profile->rows = g_array_sized_new(FALSE, TRUE, sizeof(struct profile_row), count);
    index_reserve(&profile->index->rows, count);
}

struct profile_row *profile_row_for(struct profile *profile, const struct row_key *key)
{
    struct index_search search = index_search(&profile->index->rows, key, sizeof *key);
    for (uint32_t id; index_next(&search, &id);)
        if (memcmp(&profile_row_at(profile, id)->key, key, sizeof *key) == 0)
            return profile_row_at(profile, id);
    struct profile_row row = {.key = *key};
    g_array_append_val(profile->rows, row);
    return profile_row_at(profile, index_add(&search));
}

static void add_once(struct profile *profile, GPtrArray *strings, const char *text)
{
    const char *own = profile_intern_string(profile, text);
    if (!g_ptr_array_find(strings, own, NULL))
        g_ptr_array_add(strings, (void *)own);
}

void profile_add_sampler(struct profile *profile, const char *sampler)
{
    bool is_another = *profile->sampler && strcmp(profile->sampler, sampler) != 0;
    if (*sampler)
        profile->sampler = profile_intern_string(profile, is_another ? "mixed" : sampler);
}

void profile_add_command(struct profile *profile, const char *command)
{
    g_autofree char *line = text_clean_line(command);
    add_once(profile, profile->commands, line);
}

void profile_add_build(struct profile *profile, const char *build_id)
{
    add_once(profile, profile->builds, build_id);
}

void profile_add_note(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_once(profile, profile->notes, note);
}

void profile_add_stored_note(struct profile *profile, const char *note)
{
    static const char *const openings[] = {"It runs Go,",      "It runs tokio,",
                                           "It uses OpenMP (", "It uses LLVM's",
                                           "It uses TBB,",     "It uses Boost.Fiber,"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        profile->gaps |= g_str_has_prefix(note, openings[i]) ? GAP_RUNTIME_LOCKS : 0;
    profile_add_note(profile, "%s", note);
}
