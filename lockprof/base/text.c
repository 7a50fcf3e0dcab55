#include "lockprof/base/text.h"

#include <glib.h>

static bool disturbs_layout(gunichar character)
{
    return character < 0xa0 || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_plain_byte(char byte)
{
    return (unsigned char)byte >= 0x20 && (unsigned char)byte < 0x7f;
}

bool text_is_plain(const char *text)
{
    while (is_plain_byte(*text))
        text++;
    return *text == '\0';
}

char *text_clean(const char *text)
{
    GString *clean = g_string_sized_new(strlen(text));
    while (*text) {
        if (is_plain_byte(*text)) {
            g_string_append_c(clean, *text++);
            continue;
        }
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (character < 0x80 || character > 0x10ffff) {
            g_string_append_printf(clean, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        const char *next = g_utf8_next_char(text);
        if (disturbs_layout(character))
            g_string_append_printf(clean, "\\u%04x", character);
        else
            g_string_append_len(clean, text, next - text);
        text = next;
    }
    return g_string_free(clean, FALSE);
}

char *text_clean_line(const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "\n\r\t", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_string_append_printf(line, "%s%s", line->len ? " " : "", *part);
    return text_clean(line->str);
}
