#include "shim/contract/phrase.h"

#include <stdbool.h>
#include <string.h>

struct phrase phrase_in(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct phrase){buffer, size, 0};
}

static void add_byte(struct phrase *phrase, char byte)
{
    if (phrase->length + 1 >= phrase->size)
        return;
    phrase->text[phrase->length++] = byte;
    phrase->text[phrase->length] = '\0';
}

void phrase_add(struct phrase *phrase, const char *text)
{
    phrase_add_slice(phrase, slice_of(text));
}

void phrase_add_slice(struct phrase *phrase, struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        add_byte(phrase, text.start[i]);
}

void phrase_add_foreign(struct phrase *phrase, struct slice text, size_t limit)
{
    for (size_t i = 0; i < text.length && i < limit; i++) {
        unsigned char byte = (unsigned char)text.start[i];
        add_byte(phrase, byte < ' ' || byte == 0x7f ? '?' : (char)byte);
    }
    if (text.length > limit)
        phrase_add(phrase, "...");
}

void phrase_add_integer(struct phrase *phrase, uint64_t value, unsigned base, unsigned least_digits)
{
    char digits[24];
    unsigned count = 0;
    do {
        digits[count++] = "0123456789abcdef"[value % base];
        value /= base;
    } while (count < sizeof digits && (value != 0 || count < least_digits));
    while (count > 0)
        add_byte(phrase, digits[--count]);
}

struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

struct slice slice_trim(struct slice text)
{
    while (text.length > 0 && is_blank(text.start[0]))
        text.start++, text.length--;
    while (text.length > 0 && is_blank(text.start[text.length - 1]))
        text.length--;
    return text;
}
