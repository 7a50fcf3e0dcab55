/* What the commands that talk to ClickHouse share. */
#ifndef LOCKPROF_CLI_FLEET_OPTIONS_H
#define LOCKPROF_CLI_FLEET_OPTIONS_H

#include "lockprof/cli/command.h"
#include "lockprof/fleet/endpoint.h"

/* The flags for a struct endpoint_options, to put in an array of GOptionEntry. */
// clang-format off
#define ENDPOINT_OPTION_ENTRIES(options)                                                           \
    {"clickhouse", 0, 0, G_OPTION_ARG_FILENAME, &(options).url,                                    \
     "ClickHouse's HTTP or HTTPS address", "URL"},                                                 \
    {"database", 0, 0, G_OPTION_ARG_FILENAME, &(options).database,                                 \
     "the database that holds the tables (lockprof)", "NAME"},                                     \
    {"credentials", 0, 0, G_OPTION_ARG_FILENAME, &(options).credentials,                           \
     "a file with 'user = ...' and 'password = ...' lines", "FILE"},                               \
    {"ca-file", 0, 0, G_OPTION_ARG_FILENAME, &(options).ca_file,                                   \
     "trust the authorities in this PEM file, not the system's", "FILE"},                          \
    {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &(options).timeout,                                   \
     "give up on one request to ClickHouse after this long (60)", "SECONDS"}
// clang-format on

/* command_parse without operands. No error quotes a value, since any may hold a password. */
bool parse_flags_only(const struct command *command, const GOptionEntry *options, int argc,
                      char **argv, GError **error);

#endif
