#include "lockprof/observe/address_space.h"

#include "lockprof/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

#define DELETED " (deleted)"
#define VDSO "[vdso]"

enum {
    MOST_FILES = 400, /* each keeps a descriptor */
    /* A list is kept for this many times as long as it took to make. */
    KEEP_FACTOR = 4000,
    KEEP_FACTOR_AFTER_MISS = 400,
};

struct load {
    uint64_t start, first_end; /* of its first mapping */
    char *identity;            /* device and inode */
    char *path;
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
    struct load *load = data;
    g_free(load->identity);
    g_free(load->path);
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

/* A line reads "start-end rwxp offset device inode path". */
static void add_mapping(struct address_space *space, char *line)
{
    char *path = strpbrk(line, "/[");
    if (!path || (path[0] == '[' && strcmp(g_strchomp(path), VDSO) != 0))
        return;
    char *rest;
    uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    bool is_executable = rest[3] == 'x';
    uint64_t offset = strtoull(rest + 5, &rest, 16);
    g_autofree char *identity = g_strstrip(g_strndup(rest, (size_t)(path - rest)));
    GArray *loads = space->loads;
    struct load *last = loads->len ? &g_array_index(loads, struct load, loads->len - 1) : NULL;
    /* Some linkers begin several segments in a file's first page. */
    if (last && strcmp(last->identity, identity) == 0 &&
        (offset || !last->is_code || start - last->start < 1 << 20)) {
        last->is_code = true;
    } else if (offset == 0) {
        struct load load = {start, end, g_steal_pointer(&identity), g_strdup(g_strchomp(path)),
                            .is_code = is_executable};
        g_array_append_val(loads, load);
        space->has_shim |= strstr(path, "/liblockprof-shim") != NULL;
    }
}

bool address_space_refresh(struct address_space *space, bool missed)
{
    int64_t keep_ns = space->listing_cost_ns * (missed ? KEEP_FACTOR_AFTER_MISS : KEEP_FACTOR);
    if (space->listed_at_ns && monotonic_ns() - space->listed_at_ns < keep_ns)
        return false;
    int64_t start_ns = thread_cpu_ns();
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", space->tid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return false;
    g_array_set_size(space->loads, 0);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;)
        add_mapping(space, line);
    free(line);
    fclose(maps);
    space->listed_at_ns = monotonic_ns();
    space->listing_cost_ns = thread_cpu_ns() - start_ns;
    return true;
}

/* Anyone may open the program itself, even a deleted one; only root a deleted library. */
static char *path_from_here(int32_t tid, const struct load *load)
{
    g_autofree char *exe = g_strdup_printf("/proc/%d/exe", tid);
    g_autofree char *program = g_file_read_link(exe, NULL);
    if (g_strcmp0(program, load->path) == 0)
        return g_steal_pointer(&exe);
    if (g_str_has_suffix(load->path, DELETED))
        return g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, load->start,
                               load->first_end);
    /* The list has a chrooted process's paths as they are seen from here. */
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", tid, load->path);
    return g_file_test(inside, G_FILE_TEST_EXISTS) ? g_steal_pointer(&inside)
                                                   : g_strdup(load->path);
}

static struct code_file *open_file(int32_t tid, const struct load *load)
{
    if (strcmp(load->path, VDSO) == 0)
        return code_file_new_vdso();
    g_autofree char *here = path_from_here(tid, load);
    struct elf_file *file = elf_file_open(here, NULL);
    g_autofree char *path = g_strdup(load->path);
    if (g_str_has_suffix(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    return file ? code_file_new(file, path, tid) : NULL;
}

static struct code_file *file_of(struct address_space *space, struct load *load)
{
    if (!load->was_opened && load->is_code) {
        load->file = g_hash_table_lookup(space->files, load->identity);
        if (!load->file && g_hash_table_size(space->files) < MOST_FILES &&
            (load->file = open_file(space->tid, load)))
            g_hash_table_insert(space->files, g_strdup(load->identity), load->file);
    }
    load->was_opened = true;
    return load->file;
}

struct location address_space_locate(struct address_space *space, uint64_t address)
{
    guint low = 0, high = space->loads->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(space->loads, struct load, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return (struct location){0};
    struct load *load = &g_array_index(space->loads, struct load, low - 1);
    struct code_file *file = file_of(space, load);
    if (!file || address - load->start >= file->end_address - file->first_address)
        return (struct location){0};
    return (struct location){file, address - load->start + file->first_address};
}

uint64_t address_space_address_of(struct address_space *space, struct location location)
{
    for (guint i = 0; i < space->loads->len; i++) {
        struct load *load = &g_array_index(space->loads, struct load, i);
        if (g_hash_table_lookup(space->files, load->identity) == location.file && load->is_code)
            return load->start + location.offset - location.file->first_address;
    }
    return 0;
}
