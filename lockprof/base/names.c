#include "lockprof/base/names.h"

#include "lockprof/base/text.h"

#include <glib.h>

#define ELLIPSIS "..."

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

char *name_shorten(const char *function)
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

char *name_pad(const char *text, int width)
{
    g_autofree char *cut = name_ellipsise(text, width);
    return g_strdup_printf("%s%*s", cut, MAX(width - name_width(cut), 0), "");
}

char *name_squeeze(const char *name, int width)
{
    for (int excess = name_width(name) - width; excess > 0;) {
        /* The class stays with its method. */
        const char *inner = strstr(name, "::");
        if (!inner || !strstr(inner + 2, "::"))
            break;
        for (; name < inner + 2; name = g_utf8_next_char(name))
            excess -= character_width(name);
    }
    return name_ellipsise(name, width);
}

char *name_fit(const char *function, int width)
{
    g_autofree char *name = name_shorten(function);
    return name_squeeze(name, width);
}
