#include "lockprof/cli/fleet_options.h"

bool parse_flags_only(const struct command *command, const GOptionEntry *options, int argc,
                      char **argv, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!command_parse(command, options, &argc, &argv, &cause)) {
        g_autoptr(GRegex) value =
            g_regex_new("(=|://).*(?=; see )", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        g_autofree char *message =
            g_regex_replace_literal(value, cause->message, -1, 0, "", 0, NULL);
        return fail(error, "%s", message);
    }
    if (argc > 1)
        command_misused(command, error, "an argument belongs to no flag");
    return argc == 1;
}
