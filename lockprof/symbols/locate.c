#include "lockprof/symbols/locate.h"

#include "lockprof/base/proc.h"
#include "lockprof/symbols/mapped_file.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>

/* Takes `path`. */
static struct elf_file *open_build(char *path, const struct module_identity *identity,
                                   GError **error)
{
    struct elf_file *file = elf_file_open(path, error);
    g_free(path);
    if (!file || elf_file_has_build_id(file, identity->build_id, identity->build_id_size))
        return file;
    elf_file_close(file);
    fail(error, "has been replaced by another build since it was loaded");
    return NULL;
}

/* Takes `path`, and tries it as the host sees it before trying it here. */
static struct elf_file *open_in_either_root(char *path, const struct module_identity *identity,
                                            GError **error)
{
    g_autofree char *owned = path;
    struct elf_file *file = NULL;
    if (identity->pid > 0)
        file = open_build(g_strdup_printf("/proc/%d/%s/%s", identity->pid,
                                          g_path_is_absolute(path) ? "root" : "cwd", path),
                          identity, NULL);
    return file ? file : open_build(g_steal_pointer(&owned), identity, error);
}

static struct elf_file *locate_by_build_id(const struct module_identity *identity, GError **error)
{
    struct elf_file *file = open_in_either_root(g_strdup(identity->path), identity, error);
    if (file)
        return file;
    g_autoptr(GArray) mapped = mapped_files_of(identity->pid);
    for (guint i = 0; !file && i < mapped->len; i++)
        file = mapped_file_open(&g_array_index(mapped, struct mapped_file, i), identity);
    if (file)
        g_clear_error(error);
    return file;
}

/* Without a build id, only the kernel can tell that the path now leads to another file. */
static struct elf_file *locate_by_path(const struct module_identity *identity, GError **error)
{
    g_autoptr(GArray) mapped = mapped_files_of(identity->pid);
    g_autofree char *deleted = g_strconcat(identity->path, PROC_DELETED_SUFFIX, NULL);
    for (guint i = 0; i < mapped->len; i++) {
        if (strcmp(g_array_index(mapped, struct mapped_file, i).path, deleted) != 0)
            continue;
        struct elf_file *file =
            mapped_file_open(&g_array_index(mapped, struct mapped_file, i), identity);
        if (!file)
            fail(error, "has been deleted or replaced since it was loaded");
        return file;
    }
    return open_in_either_root(g_strdup(identity->path), identity, error);
}

struct elf_file *locate_binary(const struct module_identity *identity, GError **error)
{
    return identity->build_id_size ? locate_by_build_id(identity, error)
                                   : locate_by_path(identity, error);
}

static char **debug_directories(void)
{
    const char *chosen = g_getenv("LOCKPROF_DEBUG_PATH");
    g_autofree char *all = g_strjoin(":", "/usr/lib/debug", chosen, NULL);
    return g_strsplit(all, ":", -1);
}

static struct elf_file *open_from_build_id_tree(const struct module_identity *identity)
{
    if (identity->build_id_size == 0)
        return NULL;
    g_autoptr(GString) name = g_string_new("");
    for (size_t i = 0; i < identity->build_id_size; i++)
        g_string_append_printf(name, i == 0 ? "%02x/" : "%02x", identity->build_id[i]);
    g_auto(GStrv) directories = debug_directories();
    struct elf_file *file = NULL;
    for (char **directory = directories; *directory && !file; directory++)
        file = open_in_either_root(g_strdup_printf("%s/.build-id/%s.debug", *directory, name->str),
                                   identity, NULL);
    return file;
}

/* The places that GDB searches, and each debug directory itself. */
static GPtrArray *link_directories(const char *binary_path)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    char *real_path = realpath(binary_path, NULL);
    char *home = g_path_get_dirname(real_path ? real_path : binary_path);
    free(real_path);
    g_ptr_array_add(places, home);
    g_ptr_array_add(places, g_build_filename(home, ".debug", NULL));
    g_auto(GStrv) directories = debug_directories();
    for (char **directory = directories; *directory; directory++) {
        g_ptr_array_add(places, g_build_filename(*directory, home, NULL));
        g_ptr_array_add(places, g_strdup(*directory));
    }
    return places;
}

static struct elf_file *open_from_link(const struct module_identity *identity,
                                       const struct elf_file *binary)
{
    GElf_Word crc;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &crc);
    if (!link)
        return NULL;
    g_autoptr(GPtrArray) places = link_directories(identity->path);
    for (guint i = 0; i < places->len; i++) {
        struct elf_file *file =
            open_in_either_root(g_build_filename(places->pdata[i], link, NULL), identity, NULL);
        /* A link may have the binary's own name, and so lead back to it. */
        if (file && elf_file_section(file, ".symtab") &&
            !elf_file_section(file, ".gnu_debuglink") &&
            (identity->build_id_size || elf_file_has_crc(file, crc)))
            return file;
        elf_file_close(file);
    }
    return NULL;
}

struct elf_file *locate_debug_file(const struct module_identity *identity,
                                   const struct elf_file *binary)
{
    struct elf_file *file = open_from_build_id_tree(identity);
    return file || !binary ? file : open_from_link(identity, binary);
}

struct elf_file *locate_shared_debug_file(const struct module_identity *shared,
                                          const struct elf_file *user)
{
    g_autofree char *home = g_path_get_dirname(user->path);
    char *path = g_path_is_absolute(shared->path) ? g_strdup(shared->path)
                                                  : g_build_filename(home, shared->path, NULL);
    struct elf_file *file = open_in_either_root(path, shared, NULL);
    return file ? file : open_from_build_id_tree(shared);
}
