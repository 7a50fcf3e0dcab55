#include "lockprof/base/debug_package.h"

#include <glib.h>

#define DPKG_LISTS "/var/lib/dpkg/info"

/* dpkg may list /usr/lib/x as /lib/x, so a path is matched by its end. */
static char *dpkg_owner(const char *file)
{
    g_autofree char *end =
        g_strconcat(file[0] == '/' ? "" : "/",
                    file + (g_str_has_prefix(file, "/usr/") ? strlen("/usr") : 0), "\n", NULL);
    g_autoptr(GDir) lists = g_dir_open(DPKG_LISTS, 0, NULL);
    for (const char *name; lists && (name = g_dir_read_name(lists));) {
        g_autofree char *path = g_build_filename(DPKG_LISTS, name, NULL), *files = NULL;
        if (g_str_has_suffix(name, ".list") && g_file_get_contents(path, &files, NULL, NULL) &&
            strstr(files, end))
            return g_strndup(name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
    }
    return NULL;
}

char *debug_package_advice(const char *file)
{
    g_autofree char *package = dpkg_owner(file);
    return g_strdup_printf("install %s%s, or set DEBUGINFOD_URLS to its maker's debug server",
                           package ?: "its debug file or -debuginfo package",
                           package ? "-dbgsym" : "");
}
