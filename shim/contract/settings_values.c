#include "shim/contract/settings_keys.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Longest first. Of two spellings, the first is the one that is written. */
static const struct {
    char name[8];
    double ns;
} time_units[] = {{"d", 86400e9}, {"h", 3600e9}, {"m", 60e9}, {"min", 60e9},      {"s", 1e9},
                  {"sec", 1e9},   {"ms", 1e6},   {"us", 1e3}, {"\xc2\xb5s", 1e3}, {"ns", 1}};

static bool take(struct slice *text, char byte)
{
    if (text->length == 0 || text->start[0] != byte)
        return false;
    text->start++, text->length--;
    return true;
}

/* Appends the leading digits of `text` to `value`, and returns how many there were. */
static int take_digits(struct slice *text, double *value)
{
    int count = 0;
    for (; text->length > 0 && text->start[0] >= '0' && text->start[0] <= '9'; count++) {
        *value = *value * 10 + (text->start[0] - '0');
        text->start++, text->length--;
    }
    return count;
}

/* Reads a decimal such as 4, .5 or 1e-3, leaving its unit in `text`. */
static bool take_number(struct slice *text, double *number)
{
    enum {
        MOST_DIGITS = 40
    };
    double digits = 0, exponent = 0;
    take(text, '+');
    int whole = take_digits(text, &digits);
    int fraction = take(text, '.') ? take_digits(text, &digits) : 0;
    if (whole + fraction == 0 || whole + fraction > MOST_DIGITS)
        return false;

    int power = -fraction;
    if (take(text, 'e') || take(text, 'E')) {
        bool negative = !take(text, '+') && take(text, '-');
        if (take_digits(text, &exponent) == 0 || exponent > MOST_DIGITS)
            return false;
        power += negative ? -(int)exponent : (int)exponent;
    }
    double scale = 1;
    for (int i = power < 0 ? -power : power; i > 0; i--)
        scale *= 10;
    *number = power < 0 ? digits / scale : digits * scale;
    *text = slice_trim(*text);
    return true;
}

static bool parse_quantity(enum setting_type type, struct slice text, double *value)
{
    if (!take_number(&text, value))
        return false;
    if (type == SETTING_PERCENT)
        take(&text, '%');
    if (type != SETTING_DURATION)
        return text.length == 0;
    for (size_t i = 0; i < COUNT_OF(time_units); i++) {
        if (settings_word_is(text, time_units[i].name)) {
            *value *= time_units[i].ns;
            return true;
        }
    }
    return text.length == 0 && *value == 0;
}

static const char *switch_name(uint32_t value)
{
    static const char names[][6] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    return value < COUNT_OF(names) ? names[value] : NULL;
}

static bool parse_word(const struct settings_key *key, struct slice text, double *value)
{
    const char *(*name)(uint32_t) = key->type == SETTING_SWITCH ? switch_name : key->choice;
    for (uint32_t i = 0; name(i); i++) {
        if (settings_word_is(text, name(i))) {
            *value = key->type == SETTING_SWITCH ? i % 2 : i;
            return true;
        }
    }
    return false;
}

/* The path is made absolute, since a host may change its directory. */
static bool parse_path(struct slice text, char *field)
{
    if (text.length == 0 || memchr(text.start, '\0', text.length))
        return false;
    while (text.length > 1 && text.start[text.length - 1] == '/')
        text.length--;
    char path[SETTINGS_PATH_MAX];
    struct phrase out = phrase_in(path, sizeof path);
    if (text.start[0] != '/') {
        if (syscall(SYS_getcwd, path, sizeof path) < 0 || path[0] != '/')
            return false;
        out.length = strlen(path);
        phrase_add(&out, out.length > 1 ? "/" : "");
    }
    if (out.length + text.length >= sizeof path)
        return false;
    phrase_add_slice(&out, text);
    memset(field, 0, sizeof path);
    memcpy(field, path, out.length);
    return true;
}

bool settings_parse_value(const struct settings_key *key, struct slice text,
                          struct settings *settings)
{
    void *field = (char *)settings + key->offset;
    if (key->type == SETTING_PATH)
        return parse_path(text, field);

    double value;
    bool parsed = key->type <= SETTING_CHOICE ? parse_word(key, text, &value)
                                              : parse_quantity(key->type, text, &value);
    if (!parsed || !(value >= key->least && value <= key->most))
        return false;
    if (key->type > SETTING_COUNT)
        *(double *)field = value;
    else if (value == (uint32_t)value)
        *(uint32_t *)field = (uint32_t)value;
    else
        return false;
    return true;
}

/* To nine decimal places, without trailing zeros. */
static void format_number(double value, struct phrase *out)
{
    const uint64_t one = 1000000000;
    uint64_t whole = (uint64_t)value;
    uint64_t half_steps = (uint64_t)((value - (double)whole) * 2e9);
    uint64_t fraction = (half_steps + 1) / 2;
    phrase_add_integer(out, whole + fraction / one, 10, 1);
    fraction %= one;
    if (fraction == 0)
        return;
    unsigned places = 9;
    for (; fraction % 10 == 0; places--)
        fraction /= 10;
    phrase_add(out, ".");
    phrase_add_integer(out, fraction, 10, places);
}

/* In the longest unit that makes it a whole number. */
static void format_duration(double ns, struct phrase *out)
{
    size_t unit = 0;
    for (; ns > 0 && unit + 1 < COUNT_OF(time_units); unit++) {
        double count = ns / time_units[unit].ns;
        if (count == (double)(uint64_t)count)
            break;
    }
    format_number(ns / time_units[unit].ns, out);
    phrase_add(out, ns > 0 ? time_units[unit].name : "");
}

static void format_quantity(enum setting_type type, double value, struct phrase *out)
{
    if (type == SETTING_DURATION)
        format_duration(value, out);
    else
        format_number(value, out);
    if (type == SETTING_PERCENT)
        phrase_add(out, "%");
}

void settings_format_value(const struct settings_key *key, const struct settings *settings,
                           struct phrase *out)
{
    const void *field = (const char *)settings + key->offset;
    if (key->type == SETTING_PATH)
        phrase_add(out, field);
    else if (key->type == SETTING_SWITCH)
        phrase_add(out, switch_name(*(const uint32_t *)field));
    else if (key->type == SETTING_CHOICE)
        phrase_add(out, key->choice(*(const uint32_t *)field));
    else if (key->type == SETTING_COUNT)
        format_number(*(const uint32_t *)field, out);
    else
        format_quantity(key->type, *(const double *)field, out);
}

void settings_describe_values(const struct settings_key *key, struct phrase *out)
{
    static const char nouns[][24] = {[SETTING_SWITCH] = "on or off",
                                     [SETTING_COUNT] = "a whole number",
                                     [SETTING_NUMBER] = "a number",
                                     [SETTING_PERCENT] = "a percentage",
                                     [SETTING_DURATION] = "a time with its unit,",
                                     [SETTING_PATH] = "a path of at most "};
    phrase_add(out, nouns[key->type]);
    if (key->type == SETTING_CHOICE) {
        for (uint32_t i = 0; key->choice(i); i++) {
            phrase_add(out, i == 0 ? "" : key->choice(i + 1) ? ", " : " or ");
            phrase_add(out, key->choice(i));
        }
    } else if (key->type == SETTING_PATH) {
        format_number(SETTINGS_PATH_MAX - 1, out);
        phrase_add(out, " bytes");
    } else if (key->type != SETTING_SWITCH) {
        phrase_add(out, " from ");
        format_quantity(key->type, key->least, out);
        phrase_add(out, " to ");
        format_quantity(key->type, key->most, out);
    }
}
