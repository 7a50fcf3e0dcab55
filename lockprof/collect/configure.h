/* Settings as the command reads them: the first bad one is an error. */
#ifndef LOCKPROF_COLLECT_CONFIGURE_H
#define LOCKPROF_COLLECT_CONFIGURE_H

#include "lockprof/base/error.h"
#include "shim/contract/settings_keys.h"
#include "shim/contract/settings_reader.h"

/* What --config and --set gave. */
struct settings_options {
    char *config_path;
    char **assignments;
};

/* The two entries of a GOptionEntry array that fill a struct settings_options. */
// clang-format off
#define SETTINGS_OPTION_ENTRIES(options)                                \
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &(options).config_path,     \
     "read settings from FILE", "FILE"},                                \
    {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).assignments,  \
     "change one setting; may be repeated", "KEY=VALUE"}
// clang-format on

typedef struct settings_options settings_options_t; /* for g_auto */
void settings_options_clear(struct settings_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(settings_options_t, settings_options_clear)

/* The defaults, the file, the environment and --set, in that order. */
bool configure(struct settings *settings, const struct settings_options *options, GError **error);

/* The same for someone who is looking now: unless a target is given, the observer may spend more.
 */
bool configure_for_a_look(struct settings *settings, const struct settings_options *options,
                          GError **error);

/* A reader whose first complaint becomes *error. */
struct settings_reader configure_reader(struct settings *settings, GError **error);

/* Reads a NULL-terminated list of "key=value", which may itself be NULL. */
void configure_assignments(struct settings_reader *reader, const char *source, char **assignments);

/* A key's value, and what the key allows and when. Free each with g_free. */
char *configure_value_text(const struct settings_key *key, const struct settings *settings);
char *configure_allowed_text(const struct settings_key *key);

#endif
