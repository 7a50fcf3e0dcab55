#include "lockprof/cli/command.h"

#include <stdio.h>
#include <stdlib.h>

#define FLAG_COLUMNS 26

const GOptionEntry command_help_option = {"help", 'h', .description = "show this help"};

static command_visitor *visitor;

static void print_option(const GOptionEntry *option)
{
    g_autoptr(GString) flags = g_string_new(NULL);
    if (option->short_name)
        g_string_append_printf(flags, "-%c, ", option->short_name);
    g_string_append_printf(flags, "--%s", option->long_name);
    if (option->arg_description)
        g_string_append_printf(flags, " %s", option->arg_description);
    if (flags->len > FLAG_COLUMNS)
        printf("  %s\n  %*s %s\n", flags->str, FLAG_COLUMNS, "", option->description);
    else
        printf("  %-*s %s\n", FLAG_COLUMNS, flags->str, option->description);
}

static void print_help(const struct command *command, const GOptionEntry *options)
{
    printf("usage: lockprof %s %s\n\n%s\n", command->name, command->arguments, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nOptions:\n");
    for (const GOptionEntry *option = options; option->long_name; option++)
        print_option(option);
    print_option(&command_help_option);
    printf("\nExample:\n  %s\n", command->example);
}

/* GLib leaves "--" in place when an operand after it starts with a dash. */
static void drop_separator(int *argc, char **argv, int last_position)
{
    for (int i = 1; i < *argc && i <= last_position; i++) {
        if (strcmp(argv[i], "--") == 0) {
            memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i - 1) * sizeof *argv);
            argv[--*argc] = NULL;
            return;
        }
    }
}

static bool parse(const struct command *command, const GOptionEntry *options, bool leading,
                  int *argc, char ***argv, GError **error)
{
    if (visitor) {
        visitor(command, options);
        return fail(error, "it was only described");
    }
    gboolean help = FALSE;
    GOptionEntry help_option[] = {command_help_option, G_OPTION_ENTRY_NULL};
    help_option[0].arg_data = &help;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, leading);
    g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, help_option, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return fail(error, "%s; see 'lockprof %s --help'", cause->message, command->name);
    if (help) {
        print_help(command, options);
        exit(0);
    }
    drop_separator(argc, *argv, leading ? 1 : *argc);
    return true;
}

bool command_parse(const struct command *command, const GOptionEntry *options, int *argc,
                   char ***argv, GError **error)
{
    return parse(command, options, false, argc, argv, error);
}

bool command_parse_leading(const struct command *command, const GOptionEntry *options, int *argc,
                           char ***argv, GError **error)
{
    return parse(command, options, true, argc, argv, error);
}

void command_describe(const struct command *command, command_visitor *visit)
{
    g_autoptr(GError) stopped = NULL;
    visitor = visit;
    command->run(command, 1, (char *[]){(char *)command->name, NULL}, &stopped);
    visitor = NULL;
}

int command_misused(const struct command *command, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail(error, "%s; usage: lockprof %s %s", problem, command->name, command->arguments);
    return EXIT_ERROR;
}

bool command_read_seconds(const char *text, double least, double most, double *seconds)
{
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    return (*end == '\0' || strcmp(end, "s") == 0) && *seconds >= least && *seconds <= most;
}
