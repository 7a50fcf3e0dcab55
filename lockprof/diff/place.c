#include "lockprof/diff/place.h"

#include <glib.h>

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 29);
}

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
        place.exact = mix(place.exact, (unsigned char)*at);
        if (at >= kept_from)
            place.loose = mix(place.loose, (unsigned char)*at);
    }
    return place;
}

void place_append(struct place *path, struct place next)
{
    path->exact = mix(path->exact, next.exact);
    path->loose = mix(path->loose, next.loose);
    path->position += next.position;
}
