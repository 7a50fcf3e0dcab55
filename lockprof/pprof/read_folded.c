/* Folded stacks: on each line, frames from root to leaf joined by semicolons, a space, a weight. */
#include "lockprof/base/terminal.h"
#include "lockprof/pprof/input.h"

#include <math.h>

#define BOM "\xef\xbb\xbf"

struct folded {
    struct input *input;
    size_t line_number;
    GHashTable *frames; /* raw name to one more than its frame */
    GString *word;
    uint32_t stack[MAX_STACK_DEPTH];
};

static const char *set_word(struct folded *folded, const char *start, const char *end)
{
    return g_string_append_len(g_string_truncate(folded->word, 0), start, end - start)->str;
}

static uint32_t read_frame(struct folded *folded, const char *start, const char *end)
{
    const char *name = set_word(folded, start, end);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(folded->frames, name));
    if (known)
        return known - 1;
    struct input *input = folded->input;
    struct profile_frame frame = {
        .function = start < end ? input_string(input, start, (size_t)(end - start)) : NAME_UNKNOWN};
    input_spend(input, 1, 2 * sizeof frame + folded->word->len);
    uint32_t id = profile_intern_frame(input->profile, &frame);
    g_hash_table_insert(folded->frames, g_strdup(name), GUINT_TO_POINTER(id + 1));
    return id;
}

static bool read_stack(struct folded *folded, const char *at, const char *end, uint32_t *stack)
{
    uint32_t depth = 0;
    while (at < end && !folded->input->failed) {
        if (depth == MAX_STACK_DEPTH)
            return input_fail(folded->input, "line %zu has more than the limit of %d frames",
                              folded->line_number, MAX_STACK_DEPTH);
        const char *frame_end = memchr(at, ';', (size_t)(end - at)) ?: end;
        folded->stack[depth++] = read_frame(folded, at, frame_end);
        at = frame_end + (frame_end < end);
    }
    *stack = profile_intern_stack(folded->input->profile, folded->stack, depth);
    return input_spend(folded->input, 1, sizeof(struct profile_row) + depth * sizeof *stack);
}

/* Whole numbers are exact; some tools write fractions. */
static bool parse_weight(const char *text, int64_t *weight)
{
    if (!g_ascii_isdigit(*text) || text[strspn(text, "0123456789.eE+-")])
        return false;
    if (g_ascii_string_to_signed(text, 10, 0, INT64_MAX, weight, NULL))
        return true;
    char *end;
    double value = g_ascii_strtod(text, &end);
    *weight = value < 0x1p63 ? llround(value) : 0;
    return *end == '\0' && value < 0x1p63;
}

static bool reject_line(const struct folded *folded, const char *start, const char *end)
{
    struct input *input = folded->input;
    if (end - start > 4 && memcmp(start, "--- ", 4) == 0)
        return input_fail(input, "it is a Go profile in text form; fetch it without debug=1");
    if (input->profile->rows->len == 0)
        return input_fail(input,
                          "it is not a profile: neither pprof nor folded stacks (line %zu "
                          "is not 'frame;frame weight')",
                          folded->line_number);
    return input_fail(input,
                      "line %zu of these folded stacks does not end in a weight from 0 to "
                      "2^63",
                      folded->line_number);
}

static bool read_line(struct folded *folded, const char *start, const char *end)
{
    while (start < end && g_ascii_isspace(*start))
        start++;
    while (start < end && g_ascii_isspace(end[-1]))
        end--;
    if (start == end || *start == '#')
        return true;

    const char *stack_end = end;
    while (stack_end > start && !g_ascii_isspace(stack_end[-1]))
        stack_end--;
    int64_t weight;
    if (stack_end == start || !parse_weight(set_word(folded, stack_end, end), &weight))
        return reject_line(folded, start, end);
    while (g_ascii_isspace(stack_end[-1]))
        stack_end--;

    struct row_key key = {0};
    if (!read_stack(folded, start, stack_end, &key.stack))
        return false;
    key.lock = input_lock_of_stack(folded->input, key.stack);
    estimate_add(&profile_row_for(folded->input->profile, &key)->metrics[METRIC_WAIT_NS],
                 (struct estimate){.value = weight});
    return !folded->input->failed;
}

static const char *end_of_line(const char *at, const char *end, bool has_line_feeds)
{
    return memchr(at, has_line_feeds ? '\n' : '\r', (size_t)(end - at)) ?: end;
}

bool read_folded(struct input *input)
{
    const char *at = (const char *)input->data, *end = at + input->size;
    if (input->size >= strlen(BOM) && memcmp(at, BOM, strlen(BOM)) == 0)
        at += strlen(BOM);
    bool has_line_feeds = memchr(input->data, '\n', input->size);
    g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) word = g_string_new(NULL);
    struct folded folded = {.input = input, .frames = frames, .word = word};
    while (at < end) {
        const char *line_end = end_of_line(at, end, has_line_feeds);
        if (++folded.line_number % 4096 == 0)
            progress_show("reading", input->size - (size_t)(end - at), input->size);
        if (!read_line(&folded, at, line_end))
            return false;
        at = line_end + (line_end < end);
    }
    if (input->profile->rows->len == 0)
        return input_fail(input, "the profile is empty: it has no stacks");
    input->profile->has_intervals = false;
    input->profile->used_locks = true;
    profile_add_note(input->profile,
                     "Folded stacks have no intervals, counts or locks. Their weights are read as "
                     "nanoseconds of wait, and a lock is named after the function that took it.");
    return true;
}
