#include "lockprof/python/sources.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/path.h"
#include "lockprof/symbols/elf_file.h"

#include <unistd.h>

enum {
    MOST_FILE_BYTES = 4 << 20,
    MOST_KEPT_BYTES = 16 << 20
};

#define VALUE "([A-Za-z_][\\w.]*(?:\\[[^\\]]*\\][\\w.]*)*)"

struct sources {
    int32_t pid;
    int64_t start_unix_ns;
    GHashTable *files; /* by path: a GPtrArray of lines, which is empty if it cannot be used */
    size_t bytes;
    GRegex *scope, *with, *call, *subscript, *vague;
};

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

struct sources *python_sources_new(void)
{
    struct sources *sources = g_new(struct sources, 1);
    *sources =
        (struct sources){.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                        (GDestroyNotify)g_ptr_array_unref),
                         .scope = compile("^\\s*(?:async\\s+)?(?:def|class)\\s+(\\w+)"),
                         .with = compile("^\\s*with\\s+" VALUE "\\s*(?:as\\s+\\w+\\s*)?:"),
                         .call = compile("^[^#]*?(?<![\\w.)\\]])" VALUE "\\.(acquire|release)\\("),
                         .subscript = compile("\\[[^\\]]*\\]"),
                         .vague = compile("(?i)^_*(lock|mutex)$")};
    return sources;
}

void python_sources_free(struct sources *sources)
{
    if (!sources)
        return;
    g_hash_table_unref(sources->files);
    GRegex *patterns[] = {sources->scope, sources->with, sources->call, sources->subscript,
                          sources->vague};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        g_regex_unref(patterns[i]);
    g_free(sources);
}

void python_sources_choose(struct sources *sources, int32_t pid, int64_t start_unix_ns)
{
    if (sources->start_unix_ns != start_unix_ns || sources->bytes > MOST_KEPT_BYTES) {
        g_hash_table_remove_all(sources->files);
        sources->bytes = 0;
    }
    sources->pid = pid;
    sources->start_unix_ns = start_unix_ns;
}

static GPtrArray *read_lines(struct sources *sources, const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *in_host = g_strdup_printf("/proc/%d/root%s", sources->pid, path);
    struct stat status;
    int fd = path[0] != '/'
                 ? -1
                 : plain_file_open(sources->pid && access(in_host, F_OK) == 0 ? in_host : path,
                                   &status, NULL);
    if (fd < 0)
        return lines;
    size_t size = status.st_size <= MOST_FILE_BYTES &&
                          status.st_mtim.tv_sec <= sources->start_unix_ns / SECOND_NS + 1
                      ? (size_t)status.st_size
                      : 0;
    g_autofree char *text = g_malloc0(size + 1);
    g_autofree char **each =
        read(fd, text, size) == (ssize_t)size ? g_strsplit(text, "\n", -1) : NULL;
    close(fd);
    for (char **line = each; line && *line; line++)
        g_ptr_array_add(lines, *line);
    sources->bytes += size;
    return lines;
}

/* The first group of a match, or NULL. */
static char *find(const GRegex *pattern, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* A frame's line, with the heads of the blocks around it. */
struct context {
    const struct profile_frame *frame;
    char **lines;
    GArray *heads;          /* guint: indexes of lines, innermost first */
    guint own_heads;        /* how many are inside its function */
    char *function, *class; /* the first is qualified; the second is the innermost, or NULL */
};

static void context_clear(struct context *context)
{
    g_clear_pointer(&context->heads, g_array_unref);
    g_free(context->function);
    g_free(context->class);
}

typedef struct context context_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(context_t, context_clear)

static GArray *find_heads(char **lines, guint at)
{
    GArray *heads = g_array_new(FALSE, FALSE, sizeof(guint));
    for (size_t depth = strspn(lines[at], " \t"); depth > 0 && at-- > 0;) {
        size_t indent = strspn(lines[at], " \t");
        /* A closing bracket ends a head that began further up. */
        if (indent < depth && !strchr("#)]\r", lines[at][indent])) {
            g_array_append_val(heads, at);
            depth = indent;
        }
    }
    return heads;
}

static bool find_context(struct sources *sources, const struct profile_frame *frame,
                         struct context *context)
{
    GPtrArray *lines = g_hash_table_lookup(sources->files, frame->file);
    if (!lines)
        g_hash_table_insert(sources->files, g_strdup(frame->file),
                            lines = read_lines(sources, frame->file));
    if (frame->line < 1 || frame->line > lines->len)
        return false;
    *context = (struct context){frame, (char **)lines->pdata,
                                .heads = find_heads((char **)lines->pdata, frame->line - 1)};
    for (guint i = 0; i < context->heads->len; i++) {
        const char *head = context->lines[g_array_index(context->heads, guint, i)];
        g_autofree char *name = find(sources->scope, head),
                        *inner = name ? g_steal_pointer(&context->function) : NULL;
        bool is_class = g_str_has_prefix(head + strspn(head, " \t"), "class");
        if (name)
            context->function = g_strconcat(name,
                                            !inner     ? ""
                                            : is_class ? "."
                                                       : ".<locals>.",
                                            inner, NULL);
        if (name && is_class && !context->class)
            context->class = g_strdup(name);
        context->own_heads += !context->function;
    }
    const char *own = strrchr(frame->function, '.'),
               *found = context->function ? strrchr(context->function, '.') : NULL;
    return strcmp(own ? own + 1 : frame->function, found ? found + 1 : context->function ?: "<module>") == 0;
}

char *python_qualified_name(struct sources *sources, const struct profile_frame *frame)
{
    g_auto(context_t) context = {0};
    return find_context(sources, frame, &context) ? g_steal_pointer(&context.function) : NULL;
}

static char *name_of(const struct sources *sources, const struct context *context,
                     const char *value)
{
    g_autofree char *plain =
        g_regex_replace_literal(sources->subscript, value, -1, 0, "[]", 0, NULL);
    size_t first = strcspn(plain, ".");
    if (context->class && (g_str_has_prefix(plain, "self.") || g_str_has_prefix(plain, "cls.") ||
                           strcmp(plain, "self") == 0))
        return g_strconcat(context->class, plain + first, NULL);
    const char *file = file_name_of(context->frame->file);
    /* Many modules have a lock of such a name. */
    return g_regex_match(sources->vague, plain, 0, NULL)
               ? g_strdup_printf("%.*s.%s", (int)strcspn(file, "."), file, plain)
               : g_steal_pointer(&plain);
}

char *python_lock_at(struct sources *sources, const struct profile_frame *frame, bool only_by_with)
{
    g_auto(context_t) context = {0};
    if (!find_context(sources, frame, &context))
        return NULL;
    const char *line = context.lines[frame->line - 1];
    g_autofree char *value = find(sources->with, line)
                                 ?: only_by_with ? NULL
                                                 : find(sources->call, line);
    return value ? name_of(sources, &context, value) : NULL;
}

static void add_acquired(const struct sources *sources, const struct context *context,
                         GPtrArray *values)
{
    guint first = context->own_heads < context->heads->len
                      ? g_array_index(context->heads, guint, context->own_heads)
                      : 0,
          place;
    size_t inner_indent = SIZE_MAX; /* of a function or class inside this one */
    for (guint at = first + 1; at + 1 < context->frame->line; at++) {
        size_t indent = strspn(context->lines[at], " \t");
        if (indent > inner_indent || strchr("#)\r", context->lines[at][indent]))
            continue;
        inner_indent =
            g_regex_match(sources->scope, context->lines[at], 0, NULL) ? indent : SIZE_MAX;
        g_autofree char *value = find(sources->call, context->lines[at]);
        if (value && g_ptr_array_find_with_equal_func(values, value, g_str_equal, &place))
            g_ptr_array_remove_index(values, place);
        if (value && strstr(context->lines[at], ".acquire("))
            g_ptr_array_add(values, g_steal_pointer(&value));
    }
}

void python_locks_held(struct sources *sources, const struct profile_frame *frame, GPtrArray *names)
{
    g_auto(context_t) context = {0};
    if (!find_context(sources, frame, &context))
        return;
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    if (context.function)
        add_acquired(sources, &context, values);
    for (guint i = 0; i < context.own_heads; i++) {
        char *value = find(sources->with, context.lines[g_array_index(context.heads, guint, i)]);
        if (value)
            g_ptr_array_add(values, value);
    }
    for (guint i = 0; i < values->len; i++) {
        /* A wait on a condition gives its lock up. */
        g_autofree char *waiting = g_strconcat(values->pdata[i], ".wait", NULL);
        if (!strstr(context.lines[frame->line - 1], waiting))
            g_ptr_array_add(names, name_of(sources, &context, values->pdata[i]));
    }
}
