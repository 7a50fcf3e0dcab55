#include "lockprof/symbols/mapped_file.h"

#include "lockprof/base/proc.h"
#include "lockprof/symbols/memory_copy.h"

#include <inttypes.h>

void mapped_file_clear(void *file)
{
    g_free(((struct mapped_file *)file)->file_id);
    g_free(((struct mapped_file *)file)->path);
}

GArray *mapped_files_of(int32_t pid)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(struct mapped_file));
    g_array_set_clear_func(files, mapped_file_clear);
    struct proc_maps *maps = proc_maps_open(pid);
    struct mapped_file next = {0};
    for (struct proc_mapping mapping; proc_maps_next(maps, &mapping);) {
        bool is_same = g_strcmp0(next.file_id, mapping.file_id) == 0;
        /* Some linkers begin several segments in a file's first page. */
        if (mapping.offset == 0 && !(is_same && mapping.start - next.start < 1 << 20)) {
            mapped_file_clear(&next);
            next = (struct mapped_file){mapping.start, mapping.end, g_strdup(mapping.file_id),
                                        g_strdup(mapping.path), true};
            is_same = true;
        }
        if (is_same && mapping.is_executable && mapping.path[0] == '/') {
            g_array_append_val(files, next);
            next = (struct mapped_file){0};
        }
    }
    mapped_file_clear(&next);
    proc_maps_close(maps);
    return files;
}

/* Anyone may open the program itself, even a deleted one; a deleted library takes CAP_SYS_ADMIN. */
static char *path_from_here(int32_t pid, const struct mapped_file *mapped)
{
    g_autofree char *program = proc_program_path(pid);
    if (g_strcmp0(program, mapped->path) == 0)
        return g_strdup_printf("/proc/%d/exe", pid);
    if (g_str_has_suffix(mapped->path, PROC_DELETED_SUFFIX))
        return g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapped->start,
                               mapped->first_end);
    /* The list has a chrooted process's paths as they are seen from here. */
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, mapped->path);
    return g_file_test(inside, G_FILE_TEST_EXISTS) ? g_steal_pointer(&inside)
                                                   : g_strdup(mapped->path);
}

struct elf_file *mapped_file_open(const struct mapped_file *mapped,
                                  const struct module_identity *wanted)
{
    g_autofree char *here = path_from_here(wanted->pid, mapped);
    struct elf_file *file = elf_file_open(here, NULL);
    /* A mount or an overlay can put another file at the path, and the kernel does not say so. */
    if (!file || !memory_matches(wanted->pid, mapped->start, file)) {
        elf_file_close(file);
        file = mapped->is_executable ? memory_copy_open(wanted, mapped->start) : NULL;
    }
    if (file && !elf_file_has_build_id(file, wanted->build_id, wanted->build_id_size))
        g_clear_pointer(&file, elf_file_close);
    return file;
}
