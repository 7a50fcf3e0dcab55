#include "lockprof/observe/address_space.h"

#include "lockprof/base/clock.h"
#include "lockprof/base/path.h"
#include "lockprof/base/proc.h"
#include "lockprof/symbols/mapped_file.h"
#include "lockprof/symbols/memory_copy.h"

#include <sys/uio.h>
#include <unistd.h>

#define VDSO "[vdso]"

enum {
    MOST_FILES = 400, /* each keeps a descriptor */
    /* A list is kept for this many times as long as it took to make. */
    KEEP_FACTOR = 4000,
    KEEP_FACTOR_AFTER_MISS = 400,
    LOADER_SPAN_BYTES = 4 << 20,
};

struct load {
    struct mapped_file mapped;
    bool is_code; /* a file that is mapped once, and not to be run, is only data */
    bool was_opened;
    struct code_file *file;
};

GHashTable *code_files_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)code_file_free);
}

static void clear_load(void *data)
{
    mapped_file_clear(&((struct load *)data)->mapped);
}

void address_space_init(struct address_space *space, int32_t tid, GHashTable *files)
{
    *space = (struct address_space){
        .tid = tid, .files = files, .loads = g_array_new(FALSE, FALSE, sizeof(struct load))};
    g_array_set_clear_func(space->loads, clear_load);
}

void address_space_clear(struct address_space *space)
{
    g_array_unref(space->loads);
}

size_t address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                          size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    ssize_t copied = process_vm_readv(space->tid, &here, 1, &there, 1, 0);
    return (size_t)MAX(copied, 0);
}

static void add_mapping(struct address_space *space, const struct proc_mapping *mapping)
{
    if (mapping->path[0] == '[' && strcmp(mapping->path, VDSO) != 0)
        return;
    GArray *loads = space->loads;
    struct load *last = loads->len ? &g_array_index(loads, struct load, loads->len - 1) : NULL;
    /* Some linkers begin several segments in a file's first page. */
    if (last && strcmp(last->mapped.file_id, mapping->file_id) == 0 &&
        (mapping->offset || !last->is_code || mapping->start - last->mapped.start < 1 << 20)) {
        last->is_code = true;
        last->mapped.is_executable |= mapping->is_executable;
    } else if (mapping->offset == 0) {
        struct load load = {{mapping->start, mapping->end, g_strdup(mapping->file_id),
                             g_strdup(mapping->path), mapping->is_executable},
                            .is_code = mapping->is_executable};
        g_array_append_val(loads, load);
        space->has_segment |= strstr(mapping->path, "/lockprof-") && strstr(mapping->path, ".seg");
    }
}

bool address_space_refresh(struct address_space *space, bool missed)
{
    int64_t keep_ns = space->listing_cost_ns * (missed ? KEEP_FACTOR_AFTER_MISS : KEEP_FACTOR);
    if (space->listed_at_ns && monotonic_ns() - space->listed_at_ns < keep_ns)
        return false;
    int64_t start_ns = thread_cpu_ns();
    struct proc_maps *maps = proc_maps_open(space->tid);
    if (!maps)
        return false;
    g_array_set_size(space->loads, 0);
    space->has_segment = false;
    for (struct proc_mapping mapping; proc_maps_next(maps, &mapping);)
        add_mapping(space, &mapping);
    proc_maps_close(maps);
    space->listed_at_ns = monotonic_ns();
    space->listing_cost_ns = thread_cpu_ns() - start_ns;
    return true;
}

bool address_space_has_segment(struct address_space *space)
{
    if (!space->has_segment) {
        space->listed_at_ns = 0;
        address_space_refresh(space, true);
    }
    return space->has_segment;
}

static bool is_our_descendant(int32_t pid)
{
    while (pid > 0 && pid != getpid()) {
        g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *text = NULL;
        const char *line =
            g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "\nPPid:") : NULL;
        pid = line ? (int32_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
    }
    return pid > 0;
}

/* Files stay open after their process has ended, and the command of a run may then unmount them. */
static struct elf_file *off_its_mount(const struct address_space *space, struct elf_file *file)
{
    if (!elf_file_pins_mount(file) || !is_our_descendant(space->tid))
        return file;
    off_t room = MOST_COPIED_BYTES;
    GHashTableIter each;
    g_hash_table_iter_init(&each, space->files);
    for (struct code_file *code; g_hash_table_iter_next(&each, NULL, (void **)&code);)
        room -= code->file && !code->file->status.st_nlink ? code->file->status.st_size : 0;
    int fd = elf_file_copy(file, room);
    if (fd < 0)
        return file;
    elf_file_close(file);
    file = elf_file_open_again(fd);
    close(fd);
    return file;
}

static struct code_file *open_file(const struct address_space *space, const struct load *load)
{
    if (strcmp(load->mapped.path, VDSO) == 0)
        return code_file_new_vdso();
    struct elf_file *file =
        mapped_file_open(&load->mapped, &(struct module_identity){.pid = space->tid});
    file = file ? off_its_mount(space, file) : NULL;
    g_autofree char *path = proc_original_path(load->mapped.path);
    return file ? code_file_new(file, path, space->tid) : NULL;
}

/* A copy does not keep its file's inode from going to another, which then gets a longer id. */
static struct code_file *known_file(const struct address_space *space, struct load *load)
{
    for (;;) {
        struct code_file *code = g_hash_table_lookup(space->files, load->mapped.file_id);
        if (!code || !code->file || code->file->status.st_nlink ||
            memory_matches(space->tid, load->mapped.start, code->file))
            return code;
        g_autofree char *taken = load->mapped.file_id;
        load->mapped.file_id = g_strconcat(taken, "+", NULL);
    }
}

static struct code_file *file_of(struct address_space *space, struct load *load)
{
    if (!load->was_opened && load->is_code) {
        load->file = known_file(space, load);
        if (!load->file && g_hash_table_size(space->files) < MOST_FILES &&
            (load->file = open_file(space, load)))
            g_hash_table_insert(space->files, g_strdup(load->mapped.file_id), load->file);
    }
    load->was_opened = true;
    return load->file;
}

struct location address_space_locate(struct address_space *space, uint64_t address)
{
    guint low = 0, high = space->loads->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(space->loads, struct load, middle).mapped.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* An old loader has a gap before its data, in which other files may have been mapped. */
    for (guint i = low; i-- > 0;) {
        struct load *load = &g_array_index(space->loads, struct load, i);
        uint64_t offset = address - load->mapped.start;
        if (i + 1 < low && offset > LOADER_SPAN_BYTES)
            break;
        struct code_file *file = file_of(space, load);
        if (file && offset < file->end_address - file->first_address &&
            (i + 1 == low || file->role == ROLE_LOADER))
            return (struct location){file, offset + file->first_address};
    }
    return (struct location){0};
}

uint64_t address_space_address_of(struct address_space *space, struct location location)
{
    for (guint i = 0; i < space->loads->len; i++) {
        struct load *load = &g_array_index(space->loads, struct load, i);
        if (g_hash_table_lookup(space->files, load->mapped.file_id) == location.file &&
            load->is_code)
            return load->mapped.start + location.offset - location.file->first_address;
    }
    return 0;
}

/* The program comes first, since it may have its own copy of a library's variable. */
uint64_t address_space_python_symbol(struct address_space *space, const char *name)
{
    g_autofree char *program = proc_program_path(space->tid);
    for (int is_library = 0; is_library < 2; is_library++)
        for (guint i = 0; i < space->loads->len; i++) {
            struct load *load = &g_array_index(space->loads, struct load, i);
            bool is_wanted = is_library
                                 ? g_str_has_prefix(file_name_of(load->mapped.path), "libpython")
                                 : g_strcmp0(load->mapped.path, program) == 0;
            struct code_file *file = is_wanted ? file_of(space, load) : NULL;
            uint64_t offset = file ? code_file_python_symbol(file, name) : 0;
            if (offset)
                return load->mapped.start + offset - file->first_address;
        }
    return 0;
}
