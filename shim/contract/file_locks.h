/* What the shim and the observer both call the lock of a file. */
#ifndef SHIM_CONTRACT_FILE_LOCKS_H
#define SHIM_CONTRACT_FILE_LOCKS_H

#include <string.h>

/* By the file's own name, which it cuts from `path`. SQLite locks a companion of its database. */
static inline const char *file_lock_name(char *path)
{
    static const char *const endings[] = {" (deleted)", "-shm"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t length = strlen(path), count = strlen(endings[i]);
        if (length > count && strcmp(path + length - count, endings[i]) == 0)
            path[length - count] = '\0';
    }
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
