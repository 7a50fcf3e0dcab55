#include "lockprof/collect/configure.h"

#include <math.h>

void settings_options_clear(struct settings_options *options)
{
    g_free(options->config_path);
    g_strfreev(options->assignments);
}

static void keep_first(void *context, const char *message)
{
    GError **error = context;
    if (error && !*error)
        fail(error, "%s", message);
}

struct settings_reader configure_reader(struct settings *settings, GError **error)
{
    return (struct settings_reader){.settings = settings, .complain = keep_first, .context = error};
}

void configure_assignments(struct settings_reader *reader, const char *source, char **assignments)
{
    for (size_t i = 0; assignments && assignments[i]; i++)
        settings_read_assignment(reader, source, assignments[i]);
}

static bool read_over_defaults(struct settings *settings, const struct settings_options *options,
                               GError **error)
{
    struct settings_reader reader = configure_reader(settings, error);
    settings_read_surroundings(&reader, options->config_path);
    configure_assignments(&reader, "--set", options->assignments);
    settings_check_pairs(&reader);
    return reader.complaints == 0;
}

bool configure(struct settings *settings, const struct settings_options *options, GError **error)
{
    settings_defaults(settings);
    return read_over_defaults(settings, options, error);
}

bool configure_for_a_look(struct settings *settings, const struct settings_options *options,
                          GError **error)
{
    settings_defaults(settings);
    double *target_pct = &settings->tunables.sampler.target_pct, usual_pct = *target_pct;
    *target_pct = INFINITY;
    bool is_read = read_over_defaults(settings, options, error);
    settings->spends_idle_cpu = isinf(*target_pct);
    if (settings->spends_idle_cpu)
        *target_pct = usual_pct;
    return is_read;
}

char *configure_value_text(const struct settings_key *key, const struct settings *settings)
{
    char text[SETTINGS_PATH_MAX];
    struct phrase out = phrase_in(text, sizeof text);
    settings_format_value(key, settings, &out);
    return g_strdup(text);
}

char *configure_allowed_text(const struct settings_key *key)
{
    char values[128];
    struct phrase out = phrase_in(values, sizeof values);
    settings_describe_values(key, &out);
    return g_strconcat(values, settings_key_is_live(key) ? "" : "; read only at start-up", NULL);
}
