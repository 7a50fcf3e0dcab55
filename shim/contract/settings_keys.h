/* The table of settings, and their values as text. */
#ifndef SHIM_CONTRACT_SETTINGS_KEYS_H
#define SHIM_CONTRACT_SETTINGS_KEYS_H

#include "shim/contract/phrase.h"
#include "shim/contract/settings.h"

/* The first three are stored as uint32_t, the next three as double, a path as its bytes. */
enum setting_type {
    SETTING_SWITCH,
    SETTING_CHOICE,
    SETTING_COUNT,
    SETTING_NUMBER,
    SETTING_PERCENT,
    SETTING_DURATION,
    SETTING_PATH,
};

struct settings_key {
    const char *name;
    enum setting_type type;
    uint32_t offset; /* in struct settings */
    double least;
    double most;
    const char *help;
    const char *(*choice)(uint32_t value); /* NULL past the last choice */
};

extern const struct settings_key settings_keys[];
extern const size_t settings_key_count;

/* Letter case does not matter, and '-' reads as '_'. NULL if there is no such key. */
const struct settings_key *settings_key_named(struct slice name);
const struct settings_key *settings_key_nearest(struct slice name);
bool settings_word_is(struct slice word, const char *name);

/* Whether `lockprof tune` can change it. */
bool settings_key_is_live(const struct settings_key *key);

/* Returns false, and changes nothing, unless `text` is a value that the key allows. */
bool settings_parse_value(const struct settings_key *key, struct slice text,
                          struct settings *settings);

/* Writes the key's value in a form that settings_parse_value reads. */
void settings_format_value(const struct settings_key *key, const struct settings *settings,
                           struct phrase *out);

/* Writes what the key allows, such as "a whole number from 1 to 128". */
void settings_describe_values(const struct settings_key *key, struct phrase *out);

#endif
