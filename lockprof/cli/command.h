/* A subcommand of `lockprof`, and what they all share. Each lives in its own cmd_NAME.c. */
#ifndef LOCKPROF_CLI_COMMAND_H
#define LOCKPROF_CLI_COMMAND_H

#include "lockprof/base/error.h"

enum {
    EXIT_ERROR = 2
};

/* What a shell offers after a command's options. */
enum operands {
    OPERANDS_NONE,
    OPERANDS_FILES,
    OPERANDS_PID,
    OPERANDS_PID_THEN_SETTINGS,
    OPERANDS_PROGRAM
};

struct command {
    const char *name;
    const char *arguments; /* the usage line after the name */
    const char *summary;   /* one line, without a full stop */
    const char *details;   /* more for --help, or NULL */
    const char *example;
    enum operands operands;
    const struct command *const *subcommands; /* NULL, or a list that NULL ends */
    /* argv[0] is the name. Returns the exit status; with *error set, main prints it and exits 2. */
    int (*run)(const struct command *self, int argc, char **argv, GError **error);
};

/*
 * Takes `options` out of the arguments, leaving the operands from (*argv)[1] on. Prints the help
 * and exits on --help. Declare an option that holds a path or a name as G_OPTION_ARG_FILENAME,
 * which passes bytes through whatever the locale. Shells complete a value that is described as
 * "FILE" or "DIR", or by its choices as in "text|json".
 */
bool command_parse(const struct command *command, const GOptionEntry *options, int *argc,
                   char ***argv, GError **error);

/* The same, but options end at the first operand, as `run` needs. */
bool command_parse_leading(const struct command *command, const GOptionEntry *options, int *argc,
                           char ***argv, GError **error);

extern const GOptionEntry command_help_option;

/* Shows `visit` the options that a command parses, and runs it no further. */
typedef void command_visitor(const struct command *command, const GOptionEntry *options);
void command_describe(const struct command *command, command_visitor *visit);

/* Sets an error that ends with the usage line, and returns EXIT_ERROR. */
int command_misused(const struct command *command, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Reads "2.5" or "2.5s". False unless that is from `least` to `most`. */
bool command_read_seconds(const char *text, double least, double most, double *seconds);

#endif
