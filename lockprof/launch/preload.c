#include "lockprof/launch/preload.h"

#include "lockprof/base/file.h"
#include "lockprof/base/own_path.h"
#include "shim/contract/runtime_dir.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* The loader splits LD_PRELOAD at the first two and expands the third, and has no escapes. */
#define UNFIT_FOR_PRELOAD " :$"

/* The link stays: a daemon that outlives the run may start programs at any time. */
static char *link_to(const char *shim, GError **error)
{
    const char *parent = g_get_tmp_dir();
    if (!g_path_is_absolute(parent) || strpbrk(parent, UNFIT_FOR_PRELOAD))
        parent = "/tmp";
    g_autofree char *directory = g_strdup_printf("%s/lockprof-%u", parent, geteuid());
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, shim, -1);
    g_autofree char *link = g_strdup_printf("%s/liblockprof-shim-%.16s.so", directory, digest);
    if (!file_make_own_directory(directory, 0755, error)) {
        g_prefix_error(error, "TMPDIR must name another place: ");
        return NULL;
    }
    if (symlink(shim, link) != 0 && errno != EEXIST) {
        fail(error, "cannot make the link %s: %s", link, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&link);
}

char *preload_find_shim(const char *from_command, GError **error)
{
    g_autofree char *command = own_path(error);
    if (!command)
        return NULL;
    g_autofree char *directory = g_path_get_dirname(command);
    g_autofree char *shim = g_canonicalize_filename(from_command, directory);
    if (access(shim, R_OK) != 0) {
        fail(error, "cannot use the shim %s: %s; install lockprof again", shim, g_strerror(errno));
        return NULL;
    }
    return strpbrk(shim, UNFIT_FOR_PRELOAD) ? link_to(shim, error) : g_steal_pointer(&shim);
}

/* Only what differs from the default is passed, and no file: hosts may not be able to read it. */
static char **with_settings(char **environment, const struct settings *settings)
{
    struct settings defaults;
    settings_defaults(&defaults);
    environment = g_environ_unsetenv(environment, "LOCKPROF_CONFIG");
    for (size_t i = 0; i < settings_key_count; i++) {
        g_autofree char *upper = g_ascii_strup(settings_keys[i].name, -1);
        g_autofree char *variable = g_strconcat("LOCKPROF_", upper, NULL);
        g_autofree char *value = configure_value_text(&settings_keys[i], settings);
        g_autofree char *usual = configure_value_text(&settings_keys[i], &defaults);
        environment = g_environ_unsetenv(environment, variable);
        if (strcmp(value, usual) != 0)
            environment = g_environ_setenv(environment, variable, value, TRUE);
    }
    return environment;
}

char **preload_environment(const char *shim, const struct settings *settings, uint64_t run_token)
{
    char **environment = with_settings(g_get_environ(), settings);
    g_autofree char *token = g_strdup_printf("%016" PRIx64, run_token);
    environment = g_environ_setenv(environment, RUN_TOKEN_VARIABLE, token, TRUE);

    const char *others = g_environ_getenv(environment, "LD_PRELOAD");
    g_autofree char *preload =
        others && *others ? g_strjoin(":", others, shim, NULL) : g_strdup(shim);
    return g_environ_setenv(environment, "LD_PRELOAD", preload, TRUE);
}
