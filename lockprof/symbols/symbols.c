#include "lockprof/symbols/symbols.h"

#include "lockprof/symbols/call_target.h"
#include "lockprof/symbols/demangle.h"
#include "lockprof/symbols/generated_code.h"
#include "lockprof/symbols/image.h"
#include "lockprof/symbols/kept_files.h"
#include "lockprof/symbols/source_frames.h"
#include "lockprof/symbols/variable_name.h"

#include <inttypes.h>

enum {
    MOST_OPEN_MODULES = 64, /* each keeps up to four descriptors */
    MOST_KEPT_NAMES = 200000,
    NAMES_PER_MODULE = 16 /* what a module's own records weigh */
};

struct symbols {
    GHashTable *modules;
    GQueue open_modules; /* the last used first */
    GStringChunk *strings;
    struct generated_code *generated;
    struct kept_files *kept;
    size_t name_count;
};

/* All by offset. */
struct names {
    GHashTable *frames;  /* GArray of struct profile_frame */
    GHashTable *callees; /* struct profile_frame, or NULL */
    GHashTable *locks;
    GHashTable *facts; /* by offset and fact */
};

struct module {
    struct symbols *symbols;
    struct module_identity identity;
    const char *name;
    struct image *image;
    bool was_read;
    const char *gap;     /* what its files lack, if they were read */
    const char *problem; /* set while opening it is not worth another try */
    struct names read;
    struct names unread; /* given while there was a problem; apart, as a later try may succeed */
};

static struct names new_names(void)
{
    return (struct names){g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
}

static void free_names(struct names names)
{
    g_hash_table_unref(names.frames);
    g_hash_table_unref(names.callees);
    g_hash_table_unref(names.locks);
    g_hash_table_unref(names.facts);
}

static void free_module(void *data)
{
    struct module *module = data;
    free_names(module->read);
    free_names(module->unread);
    g_free((void *)module->identity.build_id);
    g_free(module);
}

static void close_module(struct module *module)
{
    g_queue_remove(&module->symbols->open_modules, module);
    g_clear_pointer(&module->image, image_close);
}

/* Takes `text`, which may be NULL. */
static const char *keep(struct symbols *symbols, char *text)
{
    const char *kept = text ? g_string_chunk_insert_const(symbols->strings, text) : NULL;
    g_free(text);
    return kept;
}

struct symbols *symbols_new(void)
{
    struct symbols *symbols = g_new0(struct symbols, 1);
    symbols->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_module);
    symbols->strings = g_string_chunk_new(1 << 14);
    symbols->generated = generated_code_new();
    symbols->kept = kept_files_new();
    return symbols;
}

void symbols_trim(struct symbols *symbols)
{
    while (symbols->open_modules.head)
        close_module(symbols->open_modules.head->data);
    generated_code_trim(symbols->generated);
    kept_files_clear(symbols->kept);
}

void symbols_keep_process(struct symbols *symbols, int32_t pid)
{
    kept_files_add_process(symbols->kept, pid);
}

void symbols_keep_file(struct symbols *symbols, const struct elf_file *file,
                       const struct module_identity *identity)
{
    kept_files_add(symbols->kept, file, identity);
}

void symbols_forget_if_large(struct symbols *symbols)
{
    if (symbols->name_count + generated_code_count(symbols->generated) < MOST_KEPT_NAMES)
        return;
    symbols_trim(symbols);
    g_hash_table_remove_all(symbols->modules);
    g_string_chunk_clear(symbols->strings);
    generated_code_free(symbols->generated);
    symbols->generated = generated_code_new();
    symbols->name_count = 0;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    symbols_trim(symbols);
    g_hash_table_unref(symbols->modules);
    generated_code_free(symbols->generated);
    g_string_chunk_free(symbols->strings);
    g_free(symbols->kept);
    g_free(symbols);
}

/* The path counts too: a stripped copy has the same build id, and a host can claim any. */
static char *module_key(const struct module_identity *identity)
{
    g_autofree char *build = g_base64_encode(identity->build_id, identity->build_id_size);
    g_autofree char *in_host = g_strdup_printf("/proc/%d/root/%s", identity->pid, identity->path);
    struct stat file;
    if (identity->build_id_size || (stat(in_host, &file) != 0 && stat(identity->path, &file) != 0))
        return g_strdup_printf("%s %s", build, identity->path);
    /* Two hosts may have loaded different files from one path, so neither can use the other's. */
    return g_strdup_printf("%d:%ju:%jd.%ld %s", identity->pid, (uintmax_t)file.st_ino,
                           (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec, identity->path);
}

static struct module *new_module(struct symbols *symbols, const struct module_identity *identity)
{
    struct module *module = g_new(struct module, 1);
    *module = (struct module){.symbols = symbols,
                              .identity = *identity,
                              .name = keep(symbols, g_path_get_basename(identity->path)),
                              .read = new_names(),
                              .unread = new_names()};
    module->identity.kept = symbols->kept;
    module->identity.path = g_string_chunk_insert_const(symbols->strings, identity->path);
    module->identity.build_id = g_memdup2(identity->build_id, identity->build_id_size);
    return module;
}

struct module *symbols_module(struct symbols *symbols, const struct module_identity *identity)
{
    g_autofree char *key = module_key(identity);
    struct module *module = g_hash_table_lookup(symbols->modules, key);
    if (!module) {
        module = new_module(symbols, identity);
        symbols->name_count += NAMES_PER_MODULE;
        g_hash_table_insert(symbols->modules, g_steal_pointer(&key), module);
    }
    if (identity->pid > 0 && identity->pid != module->identity.pid) {
        module->identity.pid = identity->pid;
        module->problem = NULL; /* another host may lead to the file */
    }
    return module;
}

/* Opens the module's files if they are not open, and returns the names that go with the outcome. */
static struct names *open_module(struct module *module)
{
    GQueue *open_modules = &module->symbols->open_modules;
    if (module->image && image_changed(module->image))
        close_module(module);
    if (!module->image && !module->problem) {
        g_autoptr(GError) error = NULL;
        module->image = image_open(&module->identity, &error);
        if (module->image)
            module->gap =
                keep(module->symbols, image_describe_gap(module->image, module->identity.path));
        else
            module->problem =
                keep(module->symbols, g_strdup_printf("%s %s, so offsets stand in for its names.",
                                                      module->identity.path, error->message));
    }
    if (!module->image)
        return &module->unread;
    module->was_read = true;
    g_queue_remove(open_modules, module);
    g_queue_push_head(open_modules, module);
    if (open_modules->length > MOST_OPEN_MODULES)
        close_module(open_modules->tail->data);
    return &module->read;
}

const char *module_problem(struct module *module)
{
    if (!module->was_read)
        open_module(module);
    return module->problem ?: module->gap;
}

static const char *offset_name(struct module *module, uint64_t offset)
{
    return keep(module->symbols, g_strdup_printf("%s+0x%" PRIx64, module->name, offset));
}

static GArray *find_frames(struct module *module, uint64_t offset)
{
    struct image *image = module->image;
    module->symbols->name_count++;
    uint64_t call = offset - 1; /* what follows a call may be another line, or another function */
    struct profile_frame real = {.file = "", .module = module->name};
    struct symbol symbol;
    if (image && is_signal_return(image->binary, offset)) {
        real.function = NAME_SIGNAL;
        image = NULL;
    }
    if (image && symtab_find(image->symtab, call, &symbol))
        real.function = keep(module->symbols, demangle(symbol.name));
    GArray *frames = g_array_sized_new(false, false, sizeof real, 1);
    g_array_append_val(frames, real);
    if (image && image->info)
        add_source_frames(image->info, call, frames, module->symbols->strings);
    struct profile_frame *first = &g_array_index(frames, struct profile_frame, 0);
    if (!first->function)
        first->function = offset_name(module, offset);
    return frames;
}

const struct profile_frame *module_frames(struct module *module, uint64_t offset, size_t *count)
{
    GArray *frames = g_hash_table_lookup(module->read.frames, (void *)offset);
    if (!frames) {
        GHashTable *known = open_module(module)->frames;
        frames = g_hash_table_lookup(known, (void *)offset);
        if (!frames)
            g_hash_table_insert(known, (void *)offset, frames = find_frames(module, offset));
    }
    *count = frames->len;
    return &g_array_index(frames, struct profile_frame, 0);
}

static struct profile_frame *find_callee(struct module *module, uint64_t offset)
{
    struct image *image = module->image;
    uint64_t target = image ? call_before(image->binary, offset).target : 0;
    struct symbol symbol;
    if (!target || !symtab_find(image->symtab, target, &symbol) || symbol.address != target)
        return NULL;
    struct profile_frame callee = {keep(module->symbols, demangle(symbol.name)), "", module->name,
                                   0};
    return g_memdup2(&callee, sizeof callee);
}

const struct profile_frame *module_callee(struct module *module, uint64_t offset)
{
    void *callee = NULL;
    if (g_hash_table_lookup_extended(module->read.callees, (void *)offset, NULL, &callee))
        return callee;
    GHashTable *known = open_module(module)->callees;
    if (!g_hash_table_lookup_extended(known, (void *)offset, NULL, &callee))
        g_hash_table_insert(known, (void *)offset, callee = find_callee(module, offset));
    return callee;
}

bool module_fact(struct module *module, uint64_t offset, enum code_fact fact)
{
    void *key = GSIZE_TO_POINTER(offset * CODE_FACT_COUNT + fact), *holds;
    if (g_hash_table_lookup_extended(module->read.facts, key, NULL, &holds))
        return holds;
    GHashTable *known = open_module(module)->facts;
    holds = GINT_TO_POINTER(module->image && code_fact_holds(module->image, offset, fact));
    g_hash_table_insert(known, key, holds);
    return holds;
}

uint64_t module_offset_in_function(struct module *module, uint64_t offset)
{
    open_module(module);
    struct symbol symbol;
    bool found = module->image && symtab_find(module->image->symtab, offset - 1, &symbol);
    return found ? offset - symbol.address : 0;
}

const char *module_lock_name(struct module *module, uint64_t offset)
{
    const char *name = g_hash_table_lookup(module->read.locks, (void *)offset);
    if (!name) {
        GHashTable *known = open_module(module)->locks;
        char *found = module->image ? variable_name_at(module->image, offset) : NULL;
        name = found ? keep(module->symbols, found) : offset_name(module, offset);
        g_hash_table_insert(known, (void *)offset, (char *)name);
    }
    return name;
}

const struct profile_frame *symbols_generated_frame(struct symbols *symbols,
                                                    const struct process_identity *process,
                                                    uint64_t return_address)
{
    return generated_code_frame(symbols->generated, process, return_address - 1);
}
