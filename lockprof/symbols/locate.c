#include "lockprof/symbols/locate.h"

#include "lockprof/base/proc.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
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

/* The host's mapped files, each with the name of its first mapping in /proc/PID/map_files. */
static GHashTable *mapped_files(int32_t pid)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct proc_maps *maps = proc_maps_open(pid);
    for (struct proc_mapping mapping; proc_maps_next(maps, &mapping);)
        if (mapping.path[0] == '/' && mapping.is_executable)
            g_hash_table_insert(
                files, g_strdup(mapping.path),
                g_strdup_printf("%" PRIx64 "-%" PRIx64, mapping.start, mapping.end));
    proc_maps_close(maps);
    return files;
}

/* The kernel still has a file that was deleted. Only a privileged user may open map_files. */
static struct elf_file *open_mapped(const struct module_identity *identity, const char *path,
                                    const char *mapping)
{
    g_autofree char *program = proc_program_path(identity->pid);
    if (g_strcmp0(program, path) == 0)
        return open_build(g_strdup_printf("/proc/%d/exe", identity->pid), identity, NULL);
    if (!g_str_has_suffix(path, PROC_DELETED_SUFFIX))
        return open_in_either_root(g_strdup(path), identity, NULL);
    return open_build(g_strdup_printf("/proc/%d/map_files/%s", identity->pid, mapping), identity,
                      NULL);
}

static struct elf_file *locate_by_build_id(const struct module_identity *identity, GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct elf_file *file = open_in_either_root(g_strdup(identity->path), identity, &cause);
    if (file)
        return file;
    g_autoptr(GHashTable) mapped = mapped_files(identity->pid);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, mapped);
    for (void *path, *mapping; !file && g_hash_table_iter_next(&iterator, &path, &mapping);)
        file = open_mapped(identity, path, mapping);
    if (!file)
        g_propagate_error(error, g_steal_pointer(&cause));
    return file;
}

/* Without a build id, only the kernel can tell that the path now leads to another file. */
static struct elf_file *locate_by_path(const struct module_identity *identity, GError **error)
{
    g_autoptr(GHashTable) mapped = mapped_files(identity->pid);
    g_autofree char *deleted = g_strconcat(identity->path, PROC_DELETED_SUFFIX, NULL);
    const char *mapping = g_hash_table_lookup(mapped, deleted);
    if (!mapping)
        return open_in_either_root(g_strdup(identity->path), identity, error);
    struct elf_file *file = open_mapped(identity, deleted, mapping);
    if (!file)
        fail(error, "has been deleted or replaced since it was loaded");
    return file;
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
