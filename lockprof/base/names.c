#include "lockprof/base/names.h"

#include "lockprof/base/known_names.h"
#include "lockprof/base/path.h"
#include "lockprof/base/text.h"

#include <glib.h>

#define ELLIPSIS "..."

enum {
    LEAST_CLASS_COLUMNS = 8,
    SURELY_TOO_LONG_BYTES = 1024,
};

static bool is_identifier(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static bool skip(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

/* What follows the bracket that closes the one at `text`; NULL if none does. */
static const char *after_brackets(const char *text, char close)
{
    char open = *text;
    int depth = 0, parentheses = 0;
    for (const char *at = text; *at; at++) {
        /* Inside parentheses, < and > may be comparisons. */
        if (open == '<')
            parentheses += (*at == '(') - (*at == ')');
        if (parentheses > 0 || (*at == '>' && at[-1] == '-'))
            continue;
        depth += (*at == open) - (*at == close);
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

/* The length of the operator's name at `text`, whose brackets and space are not the usual ones. */
static size_t operator_length(const char *text)
{
    const char *end = text;
    if (!skip(&end, "operator") || is_identifier(*end))
        return 0;
    if (!skip(&end, "()") && !skip(&end, " "))
        end += strspn(end, "<>=-");
    return (size_t)(end - text);
}

static const char *after_qualifiers(const char *text)
{
    while (skip(&text, " const") || skip(&text, " volatile") || skip(&text, " &&") ||
           skip(&text, " &"))
        continue;
    return text;
}

/* Handles the bracketed part at `at`, and returns what follows it; NULL if it never closes. */
static const char *shorten_brackets(GString *name, const char *at, char before)
{
    const char *end = after_brackets(at, *at == '<' ? '>' : *at == '(' ? ')' : ']');
    if (!end)
        return NULL;
    if (*at == '(' && before && before != '.' && before != ' ')
        return after_qualifiers(end);
    if (*at == '<' && before)
        g_string_append(name, "<>");
    else if (!g_str_has_prefix(at, "[abi:") && !g_str_has_prefix(at, "[clone "))
        g_string_append_len(name, at, end - at); /* Go's (*T), an index, a marker */
    return end;
}

static char *shorten(const char *function)
{
    GString *name = g_string_new(NULL);
    const char *parameters = strrchr(function, '(');
    bool has_parameters = parameters && parameters > function && parameters[-1] != ' ';
    bool in_braces = false;
    for (const char *at = function; *at;) {
        char before = at > function ? at[-1] : '\0';
        size_t operator_size = is_identifier(before) ? 0 : operator_length(at);
        const char *next = at + MAX(operator_size, 1);
        if (skip(&at, "(anonymous namespace)::"))
            continue;
        if (*at == '<' || *at == '(' || *at == '[') {
            next = shorten_brackets(name, at, before);
            if (!next)
                return g_string_free(g_string_assign(name, function), FALSE);
        } else if (*at == ' ' && has_parameters && at < parameters && !in_braces) {
            if (at[1] != '<')
                g_string_truncate(name, 0); /* that was the return type */
        } else {
            in_braces = *at == '{' || (in_braces && *at != '}');
            g_string_append_len(name, at, next - at);
        }
        at = next;
    }
    if (name->len == 0)
        g_string_assign(name, function);
    return g_strchomp(g_string_free(name, FALSE));
}

/* Rust's "<Type as Trait>::method" and "<Type>::method" both become "Type::method". */
char *name_shorten(const char *function)
{
    const char *rest = function[0] == '<' ? after_brackets(function, '>') : NULL;
    if (!rest || !g_str_has_prefix(rest, "::"))
        return shorten(function);
    const char *type = function + 1, *end = type;
    while (end && end < rest - 1 && !g_str_has_prefix(end, " as "))
        end = *end == '<' ? after_brackets(end, '>') : end + 1;
    if (!end || end > rest - 1)
        return shorten(function);
    g_autofree char *plain = g_strdup_printf("%.*s%s", (int)(end - type), type, rest);
    return shorten(plain);
}

static int character_width(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

int name_width(const char *text)
{
    if (text_is_plain(text))
        return (int)strlen(text);
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

char *name_ellipsise(const char *text, int width)
{
    if (name_width(text) <= width)
        return g_strdup(text);
    int room = width - (int)strlen(ELLIPSIS);
    if (room <= 0)
        return g_strndup(ELLIPSIS, (gsize)MAX(width, 0));

    const char *head_end = text, *tail = text + strlen(text);
    int used = 0;
    for (; used + character_width(head_end) <= room / 2; head_end = g_utf8_next_char(head_end))
        used += character_width(head_end);
    while (used + character_width(g_utf8_prev_char(tail)) <= room) {
        tail = g_utf8_prev_char(tail);
        used += character_width(tail);
    }
    return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)(head_end - text), text, tail);
}

char *name_cut(const char *text, int width)
{
    if (name_width(text) <= width)
        return g_strdup(text);
    const char *end = text;
    for (int room = width - 1; *end && (room -= character_width(end)) >= 0;)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s…", (int)(end - text), text);
}

char *name_pad(const char *text, int width)
{
    g_autofree char *cut = name_ellipsise(text, width);
    return g_strdup_printf("%s%*s", cut, MAX(width - name_width(cut), 0), "");
}

/* "libdb.so.0+0xa8c5e < open_store" says most in its named part. */
static bool drop_offset(GString *name)
{
    const char *caller = strstr(name->str, " < "), *offset = strstr(name->str, "+0x");
    if (!caller || !offset || offset > caller || !is_identifier(caller[3]) || strstr(caller, ".so"))
        return false;
    g_string_erase(name, 0, caller + 3 - name->str);
    return true;
}

static bool drop_namespace(GString *name)
{
    /* The class stays with its method. */
    const char *inner = strstr(name->str, "::");
    if (!inner || !strstr(inner + 2, "::"))
        return false;
    g_string_erase(name, 0, inner + 2 - name->str);
    return true;
}

/* "Shard::Shard+0x7e" says no more than "Shard+0x7e". */
static bool drop_constructors_class(GString *name)
{
    const char *method = strstr(name->str, "::");
    size_t length = strcspn(name->str, "<:");
    if (!method || length == 0 || strncmp(method + 2, name->str, length) != 0 ||
        is_identifier(method[2 + length]))
        return false;
    g_string_erase(name, 0, method + 2 - name->str);
    return true;
}

/* "open_cache (cache.c:41)" becomes "open_cache:41". */
static bool drop_file(GString *name)
{
    const char *place = g_strrstr(name->str, " (");
    const char *line = place ? strrchr(place, ':') : NULL;
    if (!line || !g_ascii_isdigit(line[1]) || name->str[name->len - 1] != ')')
        return false;
    g_string_erase(name, place - name->str, line - place);
    g_string_truncate(name, name->len - 1);
    return true;
}

/* The method stays whole, and its class keeps its start or goes. */
static void cut_class(GString *name, int width)
{
    const char *method = strstr(name->str, "::");
    if (!method)
        return;
    int room = width - name_width(method) - (int)strlen(ELLIPSIS);
    if (room < LEAST_CLASS_COLUMNS) {
        g_string_erase(name, 0, method + 2 - name->str);
        return;
    }
    const char *end = name->str;
    for (; end < method && (room -= character_width(end)) >= 0;)
        end = g_utf8_next_char(end);
    gssize kept = end - name->str;
    g_string_insert(g_string_erase(name, kept, method - end), kept, ELLIPSIS);
}

char *name_squeeze(const char *name, int width)
{
    /* Namespaces are skipped here while they surely must go, as a hostile name may have many. */
    for (const char *inner; strnlen(name, SURELY_TOO_LONG_BYTES) == SURELY_TOO_LONG_BYTES &&
                            (inner = strstr(name, "::")) && strstr(inner + 2, "::");)
        name = inner + 2;
    g_autoptr(GString) parts = g_string_new(name);
    if (name_width(parts->str) > width && strstr(name, " < "))
        drop_file(parts);
    if (name_width(parts->str) > width)
        drop_offset(parts);
    while (name_width(parts->str) > width &&
           (drop_namespace(parts) || drop_constructors_class(parts) || drop_file(parts)))
        continue;
    if (name_width(parts->str) > width)
        cut_class(parts, width);
    return name_ellipsise(parts->str, width);
}

char *name_fit(const char *function, int width)
{
    g_autofree char *whole = name_shorten(function);
    g_autoptr(GString) name = g_string_new(whole);
    /* Debug information knows a lambda only as the call operator of a class without a name. */
    g_string_replace(name, "{unnamed}::operator()<>", "{lambda}", 0);
    g_string_replace(name, "{unnamed}::operator()", "{lambda}", 0);
    g_string_replace(name, "{lambda}::{lambda}", "{lambda}", 0);
    return name_squeeze(name->str, width);
}

/* Not by name_fit, which may grow more readable: a lock's name must stay the same across releases.
 */
char *site_name_of(const char *function, const char *file, unsigned line)
{
    enum {
        FUNCTION_COLUMNS = 60
    };
    g_autofree char *clean = text_clean(function);
    if (strstr(clean, "+0x"))
        return g_steal_pointer(&clean);
    g_autofree char *shortened = name_shorten(clean);
    g_autofree char *name = name_squeeze(shortened, FUNCTION_COLUMNS);
    return line > 0 && file && file[0]
               ? g_strdup_printf("%s (%s:%u)", name, file_name_of(file), line)
               : g_steal_pointer(&name);
}

bool name_takes_lock(const char *function)
{
    g_autofree char *name = name_shorten(function);
    return known_name(KNOWN_ACQUISITION, name, "");
}
