#include "lockprof/diff/place.h"

#include <glib.h>

/* The end of the line, offset or address that starts at `text`; `text` if there is none. */
static const char *skip_position(const char *text, uint64_t *position)
{
    char *end = NULL;
    if (text[0] == '0' && text[1] == 'x' && g_ascii_isxdigit(text[2])) {
        *position += g_ascii_strtoull(text, &end, 16);
        return end;
    }
    if (text[0] == ':' && g_ascii_isdigit(text[1])) {
        uint64_t line = g_ascii_strtoull(text + 1, &end, 10);
        if (*end == ')') {
            *position += line;
            return end;
        }
    }
    return text;
}

struct place place_of_name(const char *name)
{
    struct place place = {0};
    const char *kept_from = name;
    for (const char *at = name; *at; at++) {
        /* "port0x1" is an identifier, not an address. */
        if (at >= kept_from && (*at == ':' || at == name || at[-1] == '+'))
            kept_from = skip_position(at, &place.position);
        place.exact = place_mix(place.exact, (unsigned char)*at);
        if (at >= kept_from)
            place.loose = place_mix(place.loose, (unsigned char)*at);
    }
    return place;
}
