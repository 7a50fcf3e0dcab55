#include "lockprof/pprof/pprof.h"

#include "lockprof/analysis/groups.h"
#include "lockprof/base/file.h"
#include "lockprof/base/terminal.h"
#include "lockprof/base/units.h"
#include "lockprof/pprof/gzip.h"
#include "lockprof/pprof/read_folded.h"
#include "lockprof/pprof/read_pprof.h"
#include "lockprof/pprof/read_text_form.h"
#include "lockprof/profile/merge.h"
#include "lockprof/profile/overlaps.h"

#define MAX_ALLOWANCE_BYTES ((size_t)8 << 30)
#define SNIFF_BYTES 4096

bool pprof_save(const struct profile *profile, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = pprof_encode(profile);
    return file_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

/* Points the input at `bytes`, and returns them. */
static GBytes *switch_to(struct input *input, GBytes *bytes)
{
    if (bytes)
        input->data = g_bytes_get_data(bytes, &input->size);
    return bytes;
}

/* Some shells save redirected text as UTF-16. */
static GBytes *from_utf16(const struct input *input)
{
    if (input->size < 2 ||
        (memcmp(input->data, "\xff\xfe", 2) != 0 && memcmp(input->data, "\xfe\xff", 2) != 0))
        return NULL;
    /* Not by iconv, whose converters are files that the system may lack. */
    size_t count = input->size / 2;
    g_autofree gunichar2 *units = g_memdup2(input->data, 2 * count);
    bool is_swapped = units[0] != 0xfeff;
    for (size_t i = 0; is_swapped && i < count; i++)
        units[i] = GUINT16_SWAP_LE_BE(units[i]);
    glong read = 0, size = 0;
    g_autofree char *text = g_utf16_to_utf8(units + 1, (glong)count - 1, &read, &size, NULL);
    bool is_whole = text && 2 * ((size_t)read + 1) == input->size;
    return is_whole ? g_bytes_new_take(g_steal_pointer(&text), (gsize)size) : NULL;
}

/* Text has neither NUL nor backspace; the latter opens nearly every message of a pprof file. */
static bool is_text(const struct input *input)
{
    size_t size = MIN(input->size, SNIFF_BYTES);
    return !memchr(input->data, '\0', size) && !memchr(input->data, '\b', size);
}

static bool read_any(struct input *input)
{
    if (input->size > MAX_FILE_BYTES)
        return input_fail(input, "it is larger than the limit of %s",
                          human_bytes(MAX_FILE_BYTES).text);
    G_GNUC_UNUSED g_autoptr(GBytes) expanded =
        gzip_is_compressed(input) ? switch_to(input, gzip_expand(input)) : NULL;
    if (input->failed)
        return false;
    G_GNUC_UNUSED g_autoptr(GBytes) converted = switch_to(input, from_utf16(input));
    if (input->size == 0)
        return input_fail(input, "the file is empty; record a profile with 'lockprof run'");
    if (!is_text(input))
        return read_pprof(input);
    return is_text_form(input) ? read_text_form(input) : read_folded(input);
}

static struct profile *decode(const void *data, size_t size, GError **error)
{
    struct input input = {
        .data = data,
        .size = size,
        .allowance_bytes = MIN(BASE_ALLOWANCE_BYTES + MAX_GROWTH * size, MAX_ALLOWANCE_BYTES),
        .profile = profile_new(),
        .error = error,
    };
    input.profile->coverage = COVERAGE_LOCK_CALLS;
    if (!read_any(&input))
        g_clear_pointer(&input.profile, profile_free);
    return input.profile;
}

struct profile *pprof_decode(const void *data, size_t size, GError **error)
{
    struct profile *profile = decode(data, size, error);
    if (profile)
        groups_assign(profile);
    progress_end();
    return profile;
}

struct source {
    const char *path;
    GBytes *bytes;
    struct overlap overlap;
};

static void source_clear(void *source)
{
    g_bytes_unref(((struct source *)source)->bytes);
    overlap_clear(&((struct source *)source)->overlap);
}

static int order_sources(const void *left, const void *right)
{
    return g_bytes_compare(((const struct source *)left)->bytes,
                           ((const struct source *)right)->bytes);
}

static struct profile *decode_source(const struct source *source, GError **error)
{
    gsize size;
    const void *data = g_bytes_get_data(source->bytes, &size);
    struct profile *profile = decode(data, size, error);
    if (!profile)
        g_prefix_error(error, "%s: ", source->path);
    return profile;
}

/* With `*must_repeat`, the sum has some process twice, which the next will not. */
static struct profile *merge_sources(const GArray *sources, bool *must_repeat, GError **error)
{
    struct source *all = (void *)sources->data;
    struct profile *sum = NULL;
    for (guint i = 0; i < sources->len; i++) {
        struct profile *part = decode_source(&all[i], error);
        progress_show("merging", i, sources->len);
        if (!part) {
            g_clear_pointer(&sum, profile_free);
            break;
        }
        if (!all[i].overlap.processes)
            all[i].overlap = overlap_of(part);
        for (guint j = 0; j < i; j++)
            *must_repeat |= overlaps_settle(&all[j].overlap, &all[i].overlap);
        part = overlap_apply(&all[i].overlap, part);
        if (part && sum)
            profile_merge(sum, part);
        sum = sum ?: g_steal_pointer(&part);
        profile_free(part);
    }
    progress_end();
    return sum;
}

struct profile *pprof_load_all(char *const *paths, size_t count, GError **error)
{
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(struct source));
    g_array_set_clear_func(sources, source_clear);
    for (size_t i = 0; i < count; i++) {
        struct source source = {paths[i], .bytes = file_read(paths[i], MAX_FILE_BYTES, error)};
        if (!source.bytes)
            return NULL;
        g_array_append_val(sources, source);
    }
    /* Sums of floats depend on their order, so the order must come from the content. */
    g_array_sort(sources, order_sources);
    bool has_overlap = false;
    struct profile *sum = merge_sources(sources, &has_overlap, error);
    if (!sum || !has_overlap)
        return sum;
    profile_free(sum);
    if ((sum = merge_sources(sources, &has_overlap, error)))
        profile_add_note(
            sum,
            "Some processes are in two of the profiles at once. Each counts from one of them.");
    return sum;
}

struct profile *pprof_load(const char *path, GError **error)
{
    char *paths[] = {(char *)path};
    struct profile *profile = pprof_load_all(paths, 1, error);
    if (profile)
        groups_assign(profile);
    return profile;
}
