#include "lockprof/pprof/read_pprof.h"

#include "lockprof/base/names.h"
#include "lockprof/base/terminal.h"
#include "lockprof/pprof/foreign.h"
#include "lockprof/pprof/own_fields.h"
#include "lockprof/profile/describe.h"

enum {
    MAX_SAMPLE_TYPES = 64
};

static bool read_sample_type(struct reader *reader, const void *message)
{
    const Pb__ValueType *stored = message;
    struct column column = {.name = reader_string(reader, stored->type), .metric = METRIC_COUNT};
    const char *unit = reader_string(reader, stored->unit);
    for (int metric = 0; metric < SAMPLE_TYPE_COUNT; metric++) {
        struct sample_type type = sample_type_of(metric);
        if (g_ascii_strcasecmp(column.name, type.name) == 0 &&
            (column.scale = foreign_unit_scale(unit, type.unit)))
            column.metric = metric;
    }
    g_array_append_val(reader->columns, column);
    return reader->columns->len <= MAX_SAMPLE_TYPES ||
           input_fail(reader->input, "it has more than the limit of %d sample types",
                      MAX_SAMPLE_TYPES);
}

static bool has_column(const struct reader *reader, enum metric metric)
{
    for (guint i = 0; i < reader->columns->len; i++)
        if (g_array_index(reader->columns, struct column, i).metric == metric)
            return true;
    return false;
}

static bool check_is_contention(struct reader *reader)
{
    if (has_column(reader, METRIC_WAIT_NS))
        return true;
    const char *name = g_array_index(reader->columns, struct column, reader->columns->len - 1).name;
    if (g_ascii_strcasecmp(name, "cpu") == 0)
        return input_fail(reader->input, "it is a CPU profile, not a contention profile; record "
                                         "one with 'lockprof run', or use Go's mutex profile");
    return input_fail(reader->input,
                      "it is a profile of '%.40s', not a contention profile: it has no 'delay'",
                      name);
}

/* A file of lockprof's that pprof has rewritten keeps its labels, and loses all else. */
static bool read_foreign_key(struct reader *reader, const Pb__Sample *sample, struct row_key *key)
{
    struct profile_label pairs[MAX_LABELS];
    uint32_t count = 0;
    const char *lock = NULL;
    enum lock_kind kind = LOCK_UNKNOWN;
    if (sample->n_label > MAX_LABELS)
        return input_fail(reader->input, "a sample has more than the limit of %d labels",
                          MAX_LABELS);
    for (size_t i = 0; i < sample->n_label; i++) {
        const char *name = reader_string(reader, sample->label[i]->key);
        const char *value = reader_string(reader, sample->label[i]->str);
        if (strcmp(name, LABEL_LOCK) == 0) {
            lock = value;
        } else if (strcmp(name, LABEL_THREAD) == 0) {
            key->thread = profile_intern_thread(reader->profile, value, 0);
        } else if (strcmp(name, LABEL_KIND) == 0) {
            for (int known = 0; known < LOCK_KIND_COUNT; known++)
                kind = strcmp(value, lock_kind_name(known)) == 0 ? (enum lock_kind)known : kind;
        } else if (strcmp(name, LABEL_MODE) == 0) {
            for (uint32_t known = 0; known < LOCK_MODE_COUNT; known++)
                key->mode = strcmp(value, lock_mode_name(known)) == 0 ? known : key->mode;
        } else if (value[0]) {
            pairs[count++] = (struct profile_label){name, value};
        }
    }
    key->labels = count ? profile_intern_labels(reader->profile, pairs, count) : 0;
    key->lock = lock ? profile_intern_lock(reader->profile, lock, kind)
                     : foreign_lock_of_stack(reader->input, key->stack);
    reader->lacks_locks |= !lock;
    return input_spend(reader->input, sample->n_label, 4 * sizeof *pairs);
}

/* Go's mutex profile charges each delay to the stack that unlocked, which is what blame means. */
static bool is_holders_delay(struct reader *reader, uint32_t stack)
{
    if (reader->is_ours || has_column(reader, METRIC_BLAME_NS))
        return false;
    const char *leaf = stack_leaf_name(reader->profile, stack);
    return input_spend(reader->input, 1, strlen(leaf)) && name_is_lock_release(leaf);
}

static double variance_at(const Pb__Sample *sample, size_t place)
{
    return place < sample->n_variance ? sane_amount(sample->variance[place]) : 0;
}

/* A later version may have written measures that this one does not know. */
static void read_own_values(const Pb__Sample *sample, struct estimate *metrics)
{
    for (size_t i = 0; i < MIN(sample->n_own_value, METRIC_COUNT - SAMPLE_TYPE_COUNT); i++)
        estimate_add(&metrics[SAMPLE_TYPE_COUNT + i],
                     (struct estimate){MAX(sample->own_value[i], 0),
                                       variance_at(sample, sample->n_value + i)});
}

static bool read_sample(struct reader *reader, const void *message)
{
    const Pb__Sample *sample = message;
    if (sample->n_value != reader->columns->len)
        return input_damaged(reader->input, "a sample has the wrong number of values");
    struct row_key key = {.stack =
                              reader_stack(reader, sample->location_id, sample->n_location_id)};
    if (!(reader->is_ours ? read_own_key(reader, sample->key, &key)
                          : read_foreign_key(reader, sample, &key)))
        return false;

    bool is_blame = is_holders_delay(reader, key.stack);
    reader->has_holders_delay |= is_blame;
    struct profile_row *row = profile_row_for(reader->profile, &key);
    read_own_values(sample, row->metrics);
    for (size_t i = 0; i < sample->n_value; i++) {
        struct column column = g_array_index(reader->columns, struct column, i);
        struct estimate part = {.variance = variance_at(sample, i)};
        if (column.metric == METRIC_COUNT)
            continue;
        if (sample->value[i] < 0)
            return input_fail(reader->input, "it has negative values, as a difference of profiles "
                                             "does; give the two originals to 'lockprof diff'");
        if (__builtin_mul_overflow(sample->value[i], column.scale, &part.value))
            part.value = INT64_MAX;
        estimate_add(&row->metrics[column.metric], part);
        if (is_blame && column.metric == METRIC_WAIT_NS)
            estimate_add(&row->metrics[METRIC_BLAME_NS], part);
    }
    return true;
}

static bool describe_foreign(struct reader *reader)
{
    profile_add_span(reader->profile,
                     (struct span){(int64_t)wire_number(reader->wire, "time_nanos"),
                                   (int64_t)wire_number(reader->wire, "duration_nanos")});
    return foreign_finish_pprof(reader->input, reader->lacks_locks, reader->has_holders_delay);
}

static bool read_samples(struct reader *reader)
{
    size_t count = wire_find(reader->wire, "sample").count;
    if (!input_spend(reader->input, count, sizeof(struct profile_row) + 32))
        return false;
    profile_expect_rows(reader->profile, (uint32_t)count);
    return reader_each(reader, "sample", 0, read_sample);
}

static bool read_message(struct reader *reader)
{
    uint64_t version = wire_number(reader->wire, "version");
    if (version > FORMAT_VERSION)
        return input_fail(reader->input,
                          "it has format version %" G_GUINT64_FORMAT
                          " and this lockprof reads up to %d; use a newer lockprof",
                          version, FORMAT_VERSION);
    reader->is_ours = version > 0;
    if (reader->is_ours &&
        wire_number(reader->wire, "string_count") != wire_find(reader->wire, "string_table").count)
        return input_damaged(reader->input, "its strings are incomplete");
    if (!read_strings(reader) || !reader_each(reader, "sample_type", 0, read_sample_type))
        return false;
    if (reader->columns->len == 0)
        return input_fail(reader->input,
                          "the profile is empty, or is none: it has no sample types");
    return check_is_contention(reader) && read_code(reader) &&
           (!reader->is_ours || read_own_fields(reader)) && read_samples(reader) &&
           (reader->is_ours || describe_foreign(reader));
}

/* A writer starts with a sample type, with the time as Go does, or with the version as we do. */
static bool starts_like_pprof(const struct input *input)
{
    const uint8_t *data = input->data;
    return input->size > 2 &&
           ((data[0] == 0x0a && data[2] == 0x08) || (data[0] == 0x48 && data[1] >= 0x80) ||
            memcmp(data, "\xe0\x44", 2) == 0);
}

bool read_pprof(struct input *input)
{
    struct wire *wire = wire_open(input->data, input->size);
    if (!wire)
        return starts_like_pprof(input)
                   ? input_damaged(input, "a field is incomplete")
                   : input_fail(input, "it is not a profile: neither pprof nor folded stacks");
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(struct column));
    g_autoptr(GArray) locks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) label_sets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct reader reader = {.input = input,
                            .profile = input->profile,
                            .wire = wire,
                            .columns = columns,
                            .locks = locks,
                            .threads = threads,
                            .label_sets = label_sets};
    bool complete = read_message(&reader);
    code_free(reader.code);
    wire_close(wire);
    return complete;
}
