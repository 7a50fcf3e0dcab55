#include "lockprof/pprof/address_names.h"

#include "lockprof/profile/order.h"
#include "lockprof/symbols/elf_file.h"
#include "lockprof/symbols/symbols.h"

#include <inttypes.h>

enum {
    MAX_MAPPINGS = 1 << 17 /* twice what Linux lets a process have by default */
};

struct mapping {
    uint64_t start, end;
    uint64_t base; /* where the file's first byte was mapped */
    uint64_t inode;
    const char *path;
};

struct address_names {
    struct input *input;
    GRegex *java, *map, *go;
    GHashTable *frames; /* a Java location's address to 1 + its frame */
    GTree *mappings;    /* struct mapping, by start */
    const struct mapping *previous;
    GHashTable *files; /* a path to its struct named_file */
    struct symbols *symbols;
};

struct named_file {
    struct module *module; /* NULL unless it is the very file that the process had mapped */
    bool is_relocated;
};

static int by_start(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return ORDER_OF(*(const uint64_t *)left, *(const uint64_t *)right);
}

static GRegex *pattern(const char *text)
{
    return g_regex_new(text, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);
}

struct address_names *address_names_new(struct input *input)
{
    struct address_names *names = g_new(struct address_names, 1);
    *names = (struct address_names){
        .input = input,
        .java = pattern("0x([0-9a-f]++)\\s++(.+?)(?: \\(([^()]*?)(?::(-?\\d+))?\\))?$"),
        .map = pattern("(?:0x)?([0-9a-f]++)-(?:0x)?([0-9a-f]++)"
                       "(?::|\\s+[-rwxps]{4}\\s+([0-9a-f]+)\\s+\\S+\\s+(\\d+))\\s*+(.*)$"),
        .go = pattern("#\\s++(0x[0-9a-f]++)(?:\\s++(.+?)\\+0x[0-9a-f]++\\s++(.*):(\\d+))?$"),
        .frames = g_hash_table_new(NULL, NULL),
        .mappings = g_tree_new_full(by_start, NULL, NULL, g_free),
        .files = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .symbols = symbols_new(),
    };
    return names;
}

void address_names_free(struct address_names *names)
{
    g_regex_unref(names->java);
    g_regex_unref(names->map);
    g_regex_unref(names->go);
    g_hash_table_unref(names->frames);
    g_tree_unref(names->mappings);
    g_hash_table_unref(names->files);
    symbols_free(names->symbols);
    g_free(names);
}

/* The whole match and the first `count` groups, "" for one that took no part; or NULL. */
static char **groups_of(const GRegex *regex, const char *line, int count)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, line, 0, &match))
        return NULL;
    char **groups = g_new0(char *, count + 2);
    for (int i = 0; i <= count; i++)
        groups[i] = g_match_info_fetch(match, i) ?: g_strdup("");
    return groups;
}

static uint64_t hexadecimal(const char *text)
{
    return g_ascii_strtoull(text, NULL, 16);
}

static uint32_t intern(struct address_names *names, struct profile_frame frame)
{
    frame.function = input_string(names->input, frame.function, strlen(frame.function));
    input_spend(names->input, 1, 2 * sizeof frame + (frame.file ? strlen(frame.file) : 0));
    return profile_intern_frame(names->input->profile, &frame);
}

static uint32_t intern_source(struct address_names *names, const char *function, const char *file,
                              const char *line)
{
    int64_t number = g_ascii_strtoll(line, NULL, 10);
    return intern(names, (struct profile_frame){.function = function,
                                                .file = file,
                                                .line = (uint32_t)CLAMP(number, 0, INT32_MAX)});
}

static void add_mapping(struct address_names *names, char **groups)
{
    if (g_tree_nnodes(names->mappings) == MAX_MAPPINGS) {
        input_fail(names->input, "its memory map has more than the limit of %d lines",
                   MAX_MAPPINGS);
        return;
    }
    struct mapping mapping = {.start = hexadecimal(groups[1]),
                              .end = hexadecimal(groups[2]),
                              .inode = g_ascii_strtoull(groups[4], NULL, 10),
                              .path = input_string(names->input, groups[5], strlen(groups[5]))};
    uint64_t offset = hexadecimal(groups[3]);
    bool continues = offset && names->previous && names->previous->path == mapping.path;
    mapping.base = continues ? names->previous->base : mapping.start - offset;
    struct mapping *kept = g_memdup2(&mapping, sizeof mapping);
    g_tree_replace(names->mappings, &kept->start, kept);
    names->previous = kept;
}

bool address_names_read(struct address_names *names, const char *line)
{
    g_auto(GStrv) mapping = groups_of(names->map, line, 5);
    if (mapping && mapping[5][0])
        add_mapping(names, mapping);
    g_auto(GStrv) java = mapping ? NULL : groups_of(names->java, line, 4);
    if (java)
        g_hash_table_insert(names->frames, GSIZE_TO_POINTER(hexadecimal(java[1])),
                            GUINT_TO_POINTER(1 + intern_source(names, java[2], java[3], java[4])));
    return mapping || java;
}

/* The text form has no build ids, and another build at the same path would give false names. */
static const struct named_file *file_of(struct address_names *names, const struct mapping *mapping)
{
    struct named_file *file = g_hash_table_lookup(names->files, mapping->path);
    if (file)
        return file;
    file = g_new0(struct named_file, 1);
    g_hash_table_insert(names->files, (void *)mapping->path, file);
    struct stat status;
    bool is_same = stat(mapping->path, &status) == 0 && status.st_ino == mapping->inode;
    struct elf_file *elf = is_same ? elf_file_open(mapping->path, NULL) : NULL;
    GElf_Ehdr header;
    if (elf && gelf_getehdr(elf->elf, &header)) {
        file->is_relocated = header.e_type == ET_DYN;
        file->module =
            symbols_module(names->symbols, &(struct module_identity){.path = mapping->path});
    } else {
        profile_add_note(names->input->profile,
                         "Some addresses have no names: the text form gives them only on the "
                         "machine that it came from. Elsewhere, convert it with 'pprof -proto "
                         "PROGRAM FILE' first.");
    }
    elf_file_close(elf);
    return file;
}

static const struct mapping *mapping_at(const struct address_names *names, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(names->mappings, &address);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(names->mappings);
    const struct mapping *mapping = node ? g_tree_node_value(node) : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

static void append(GArray *frames, uint32_t frame)
{
    g_array_append_val(frames, frame);
}

void address_names_append(struct address_names *names, uint64_t address, GArray *frames)
{
    uint32_t known =
        GPOINTER_TO_UINT(g_hash_table_lookup(names->frames, GSIZE_TO_POINTER(address)));
    if (known) {
        append(frames, known - 1);
        return;
    }
    static const struct mapping nowhere = {.path = ""};
    const struct mapping *mapping = mapping_at(names, address) ?: &nowhere;
    const struct named_file *file = file_of(names, mapping);
    if (file->module) {
        size_t count;
        const struct profile_frame *found =
            module_frames(file->module, address - (file->is_relocated ? mapping->base : 0), &count);
        while (count-- > 0)
            append(frames, intern(names, found[count]));
        return;
    }
    g_autofree char *module = mapping == &nowhere ? NULL : g_path_get_basename(mapping->path);
    g_autofree char *name =
        g_strdup_printf("%s%s0x%" PRIx64, module ?: "", module ? "+" : "", address - mapping->base);
    append(frames, intern(names, (struct profile_frame){.function = name, .module = module}));
}

bool address_names_append_go(struct address_names *names, const char *line, GArray *frames)
{
    g_auto(GStrv) go = groups_of(names->go, line, 4);
    if (go)
        append(frames, intern_source(names, go[2][0] ? go[2] : go[1], go[3], go[4]));
    return go != NULL;
}
