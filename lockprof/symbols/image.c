#include "lockprof/symbols/image.h"

#include "lockprof/base/debug_package.h"
#include "lockprof/base/path.h"
#include "lockprof/symbols/debug_server.h"
#include "lockprof/symbols/kept_files.h"
#include "lockprof/symbols/memory_copy.h"
#include "lockprof/symbols/mini_debug_info.h"

#include <elfutils/libdwelf.h>

static bool has_dwarf(const struct elf_file *file)
{
    return file &&
           (elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info"));
}

static struct symtab *read_symtab(const struct elf_file *file, const char *section)
{
    return file ? symtab_new(file->elf, elf_file_section(file, section)) : NULL;
}

static struct elf_file *fetch(struct image *image, const struct module_identity *identity)
{
    return debug_server_fetch(identity->build_id, identity->build_id_size,
                              image->gap ? NULL : &image->gap);
}

/* Left to itself, libdw would open the linked path later, whatever it leads to. */
static bool open_shared_dwarf(struct image *image, const struct elf_file *user, int32_t pid)
{
    struct module_identity shared = {.pid = pid};
    const void *build_id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(image->dwarf, &shared.path, &build_id);
    if (size <= 0)
        return size == 0;
    shared.build_id = build_id;
    shared.build_id_size = (size_t)size;
    image->shared_file = locate_shared_debug_file(&shared, user) ?: fetch(image, &shared);
    if (image->shared_file)
        image->shared_dwarf = dwarf_begin_elf(image->shared_file->elf, DWARF_C_READ, NULL);
    if (!image->shared_dwarf ||
        dwelf_dwarf_gnu_debugaltlink(image->shared_dwarf, &shared.path, &build_id) != 0)
        return false;
    dwarf_setalt(image->dwarf, image->shared_dwarf);
    return true;
}

static void read_dwarf(struct image *image, const struct module_identity *identity)
{
    struct elf_file *file = has_dwarf(image->binary) ? image->binary : image->debug_file;
    if (has_dwarf(file))
        image->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (elf_file_section_is_zstd(file, ".debug_info"))
        fail(image->gap ? NULL : &image->gap,
             "The debug information of %s is compressed with zstd, which this build of elfutils "
             "cannot read, so lines, inlined calls and members are missing. Convert it with "
             "'objcopy --compress-debug-sections=zlib'.",
             identity->path);
    else if (image->dwarf && open_shared_dwarf(image, file, identity->pid))
        image->info = debug_info_new(image->dwarf);
}

/* A file that was kept is better than a copy from memory. */
static struct elf_file *open_binary(const struct module_identity *identity, GError **error)
{
    struct elf_file *file = locate_binary(identity, error);
    struct elf_file *kept = file && !is_memory_copy(file) ? NULL : kept_file_open(identity);
    if (kept)
        elf_file_close(file);
    return kept ?: file;
}

struct image *image_open(const struct module_identity *identity, GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct image *image = g_new0(struct image, 1);
    image->binary = open_binary(identity, &cause);
    if (!has_dwarf(image->binary))
        image->debug_file = locate_debug_file(identity, image->binary)
                                ?: kept_debug_file_open(identity) ?: fetch(image, identity);
    image->symtab = read_symtab(image->debug_file, ".symtab");
    if (!image->symtab)
        image->symtab = read_symtab(image->binary, ".symtab");
    image->is_stripped = !image->symtab;
    if (image->is_stripped) {
        image->mini_file = mini_debug_info_open(image->binary);
        image->symtab = symtab_join(read_symtab(image->binary, ".dynsym"),
                                    read_symtab(image->mini_file, ".symtab"));
    }
    read_dwarf(image, identity);
    if (image->binary || image->symtab)
        return image;
    g_propagate_error(error, g_steal_pointer(&cause));
    image_close(image);
    return NULL;
}

void image_close(struct image *image)
{
    symtab_free(image->symtab);
    debug_info_free(image->info);
    dwarf_end(image->dwarf);
    dwarf_end(image->shared_dwarf);
    elf_file_close(image->binary);
    elf_file_close(image->debug_file);
    elf_file_close(image->shared_file);
    elf_file_close(image->mini_file);
    g_clear_error(&image->gap);
    g_clear_pointer(&image->common_targets, g_hash_table_unref);
    g_free(image);
}

bool image_changed(const struct image *image)
{
    return elf_file_changed(image->binary) || elf_file_changed(image->debug_file) ||
           elf_file_changed(image->shared_file);
}

char *image_describe_gap(const struct image *image, const char *path)
{
    if (image->gap)
        return g_strdup(image->gap->message);
    if (image->is_stripped && is_memory_copy(image->binary))
        return g_strdup_printf("%s has been deleted or replaced, and was read from memory, so "
                               "offsets stand in for names that it does not export.",
                               path);
    /* Nearly every system library is stripped, and its exported names mostly do. */
    if (!image->is_stripped || strstr(strrchr(path, '/') ?: path, ".so"))
        return NULL;
    g_autofree char *advice = debug_package_advice(path);
    return g_strdup_printf(
        "%s is stripped, so offsets stand in for %s that it does not export. For those, %s.",
        file_name_of(path), image->mini_file ? "variables" : "names", advice);
}
