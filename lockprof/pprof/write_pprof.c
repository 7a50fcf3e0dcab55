/* The fields that every pprof reader knows. Frame i is location i + 1, with one line. */
#include "lockprof/base/terminal.h"
#include "lockprof/pprof/format.h"
#include "lockprof/pprof/gzip.h"
#include "lockprof/pprof/own_fields.h"
#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/describe.h"

#include <xxhash.h>

enum {
    OWN_LABELS = 4,
    /* Pyroscope refuses a value of over 2,048 bytes, and over 30 labels with the scraper's. */
    MOST_PROFILER_LABELS = 16,
    MOST_PROFILER_VALUE_BYTES = 2048,
    CONTENTION_TYPE_COUNT = METRIC_WAIT_NS + 1
};

static void write_type(struct writer *writer, const char *field, enum metric metric)
{
    Pb__ValueType type = PB__VALUE_TYPE__INIT;
    type.type = writer_string(writer, sample_type_of(metric).name);
    type.unit = writer_string(writer, sample_type_of(metric).unit);
    wire_put_message(writer->out, field, &type.base);
}

static void write_description(struct writer *writer, struct span stamp)
{
    const struct profile *profile = writer->profile;
    if (writer->is_whole)
        wire_put_number(writer->out, "version", FORMAT_VERSION);
    for (int metric = 0; metric < (writer->is_whole ? SAMPLE_TYPE_COUNT : CONTENTION_TYPE_COUNT);
         metric++)
        write_type(writer, "sample_type", metric);
    write_type(writer, "period_type", METRIC_CONTENTIONS);
    wire_put_number(writer->out, "period", 1);
    wire_put_number(writer->out, "default_sample_type",
                    writer_string(writer, sample_type_of(METRIC_WAIT_NS).name));
    wire_put_number(writer->out, "time_nanos", stamp.start_ns);
    wire_put_number(writer->out, "duration_nanos", stamp.duration_ns);
    for (guint i = 0; i < profile->notes->len; i++)
        wire_put_number(writer->out, "comment", writer_string(writer, profile->notes->pdata[i]));
}

/* Numbers pairs of strings from 1. Returns whether this pair is new. */
static bool number_pair(GHashTable *ids, int64_t first, int64_t second, uint64_t *id)
{
    /* GLib hashes a pointer by its low half, so both numbers go into that. */
    void *pair = GSIZE_TO_POINTER((gsize)first << 32 | (uint32_t)(first * 0x9e3779b1 + second));
    *id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, pair));
    if (*id)
        return false;
    *id = g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, pair, GSIZE_TO_POINTER(*id));
}

static uint64_t write_function(struct writer *writer, GHashTable *ids,
                               const struct profile_frame *frame)
{
    Pb__Function function = PB__FUNCTION__INIT;
    /* No system_name: where that equals the name, pprof cuts out all that is in brackets. */
    function.name = writer_string(writer, frame->function);
    function.filename = writer_string(writer, frame->file);
    if (number_pair(ids, function.name, function.filename, &function.id))
        wire_put_message(writer->out, "function", &function.base);
    return function.id;
}

static uint64_t write_mapping(struct writer *writer, GHashTable *ids, const char *module)
{
    /* The flags tell pprof that it need not look for the binary. */
    Pb__Mapping mapping = PB__MAPPING__INIT;
    mapping.filename = writer_string(writer, module);
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    if (number_pair(ids, mapping.filename, 0, &mapping.id))
        wire_put_message(writer->out, "mapping", &mapping.base);
    return mapping.id;
}

/* Continuous profilers tell stacks apart by their addresses, from one profile to the next. */
static uint64_t stable_address(const struct profile_frame *frame)
{
    const char *texts[] = {frame->function, frame->file, frame->module};
    uint64_t hash = frame->line;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        hash = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), hash);
    return hash >> 1 | 1;
}

static void write_frames(struct writer *writer)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < writer->profile->frames->len; i++) {
        const struct profile_frame *frame = profile_frame_at(writer->profile, i);
        uint64_t address = stable_address(frame);
        Pb__Line line = PB__LINE__INIT, *lines = &line;
        line.function_id = write_function(writer, functions, frame);
        line.line = frame->line;
        Pb__Location location = PB__LOCATION__INIT;
        location.id = i + 1;
        location.mapping_id = write_mapping(writer, mappings, frame->module);
        location.address = address;
        location.n_line = 1;
        location.line = &lines;
        wire_put_message(writer->out, "location", &location.base);
    }
}

static void add_label(struct writer *writer, Pb__Sample *sample, const char *key, const char *value)
{
    if (!value[0])
        return;
    const char *end = value + strlen(value);
    if (!writer->is_whole && end - value > MOST_PROFILER_VALUE_BYTES)
        end = g_utf8_find_prev_char(value, value + MOST_PROFILER_VALUE_BYTES + 1);
    g_autofree char *cut = *end ? g_strndup(value, (gsize)(end - value)) : NULL;
    Pb__Label *label = sample->label[sample->n_label++];
    pb__label__init(label);
    label->key = writer_string(writer, key);
    label->str = writer_string(writer, cut ?: value);
}

/* Continuous profilers take only keys of Prometheus's form, and keep "__" for themselves. */
static char *key_of_program_label(const struct writer *writer, const char *name)
{
    static const char *const taken[] = {LABEL_LOCK, LABEL_KIND, LABEL_MODE, LABEL_THREAD, NULL};
    if (writer->is_whole)
        return g_strconcat(g_strv_contains(taken, name) ? LABEL_PREFIX : "", name, NULL);
    g_autofree char *plain =
        g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    bool is_free = g_ascii_isalpha(plain[0]) && !g_strv_contains(taken, plain);
    return g_strconcat(is_free ? "" : "label_", plain, NULL);
}

static void add_labels(struct writer *writer, Pb__Sample *sample, const struct row_key *key)
{
    const struct profile_lock *lock = profile_lock_at(writer->profile, key->lock);
    add_label(writer, sample, LABEL_LOCK, lock->joined_name);
    add_label(writer, sample, LABEL_KIND, lock->kind ? lock_kind_name(lock->kind) : "");
    add_label(writer, sample, LABEL_MODE, key->mode ? lock_mode_name(key->mode) : "");
    add_label(writer, sample, LABEL_THREAD, profile_thread_at(writer->profile, key->thread)->name);

    const struct profile_labels *labels = profile_labels_at(writer->profile, key->labels);
    uint32_t room = (writer->is_whole ? MAX_LABELS : MOST_PROFILER_LABELS) - OWN_LABELS;
    for (uint32_t i = 0; i < MIN(labels->count, room); i++) {
        g_autofree char *name = key_of_program_label(writer, labels->pairs[i].key);
        add_label(writer, sample, name, labels->pairs[i].value);
    }
}

static void write_sample(struct writer *writer, struct profile_row row, Pb__Label **label_room)
{
    /* Whatever filled the profile, only the wait for a lock may reach pprof as contention. */
    if (!profile_is_lock(writer->profile, row.key.lock))
        metrics_move_to_group(row.metrics, GROUP_IDLE);
    int64_t values[METRIC_COUNT];
    double variances[METRIC_COUNT];
    Pb__Sample sample = PB__SAMPLE__INIT;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        values[metric] = MAX(row.metrics[metric].value, 0);
        variances[metric] = row.metrics[metric].variance;
        if (variances[metric] > 0)
            sample.n_variance = metric + 1;
        if (values[metric] > 0 && metric >= SAMPLE_TYPE_COUNT)
            sample.n_own_value = metric + 1 - SAMPLE_TYPE_COUNT;
    }
    Pb__Key key = writer_key(writer, &row.key);
    sample.key = &key;
    sample.location_id = (uint64_t *)writer->stack_ids->data;
    sample.n_location_id = writer->stack_ids->len;
    sample.value = values;
    sample.n_value = SAMPLE_TYPE_COUNT;
    sample.own_value = values + SAMPLE_TYPE_COUNT;
    sample.variance = variances;
    sample.label = label_room;
    if (!writer->is_whole) {
        if (values[METRIC_CONTENTIONS] == 0 && values[METRIC_WAIT_NS] == 0)
            return;
        sample.n_value = CONTENTION_TYPE_COUNT;
        sample.n_own_value = sample.n_variance = 0;
        sample.key = NULL;
    }
    add_labels(writer, &sample, &row.key);
    wire_put_message(writer->out, "sample", &sample.base);
}

static void write_samples(struct writer *writer)
{
    Pb__Label labels[MAX_LABELS], *label_room[MAX_LABELS];
    for (size_t i = 0; i < MAX_LABELS; i++)
        label_room[i] = &labels[i];
    for (guint i = 0; i < writer->profile->rows->len; i++) {
        if (i % 4096 == 4095)
            progress_show("encoding", i, writer->profile->rows->len);
        write_sample(writer, *profile_row_at(writer->profile, i), label_room);
    }
}

GBytes *pprof_encode_reply(const struct profile *profile, enum pprof_shape shape, struct span stamp)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) string_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) stack_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) acquired_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct writer writer = {
        profile, out, strings, string_indexes, stack_ids, acquired_ids, shape == PPROF_WHOLE};

    writer_string(&writer, "");
    write_description(&writer, stamp);
    write_frames(&writer);
    write_samples(&writer);
    if (writer.is_whole)
        write_own_fields(&writer);
    for (guint i = 0; i < strings->len; i++)
        wire_put_bytes(out, "string_table", strings->pdata[i]);
    if (writer.is_whole)
        wire_put_number(out, "string_count", strings->len);
    return gzip_compress(out->str, out->len);
}

GBytes *pprof_encode(const struct profile *profile)
{
    int64_t start_ns =
        profile->spans->len ? g_array_index(profile->spans, struct span, 0).start_ns : 0;
    return pprof_encode_reply(profile, PPROF_WHOLE,
                              (struct span){start_ns, profile_duration_ns(profile)});
}
