/* Reads inputs and writes outputs. The path "-" is standard input or standard output. */
#ifndef LOCKPROF_BASE_FILE_H
#define LOCKPROF_BASE_FILE_H

#include "lockprof/base/error.h"

#include <stdio.h>
#include <sys/types.h>

/* The whole of a file or pipe. One that is longer than `limit_bytes` is refused. */
GBytes *file_read(const char *path, size_t limit_bytes, GError **error);

/* Finds out before long work whether `path` could be written. It leaves nothing behind. */
bool file_check_writable(const char *path, GError **error);

/* In a place that all users share: makes a directory, or checks that it is this user's alone. */
bool file_make_own_directory(const char *path, mode_t mode, GError **error);

/*
 * A file being written. A regular one appears whole at the commit, or stays as it was; links to it
 * and its permissions are kept. Devices, pipes and /dev/stdout are written in place.
 */
struct output {
    FILE *stream;
    char *path;
    char *target;    /* what the commit replaces, or NULL if written in place */
    char *temporary; /* what it replaces it with */
};

/* A NULL `path` is standard output. End with output_commit. */
bool output_open(struct output *output, const char *path, GError **error);

/* For a command's one main output, which may be hundreds of megabytes; call it before writing. */
void output_buffer_amply(const struct output *output);

bool output_commit(struct output *output, GError **error);

/* Opens, writes and commits. */
bool file_write(const char *path, const void *data, size_t size, GError **error);

#endif
