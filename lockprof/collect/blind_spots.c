#include "lockprof/collect/blind_spots.h"

#include "lockprof/base/path.h"
#include "lockprof/base/proc.h"
#include "lockprof/symbols/elf_file.h"

#define GO_NOTE                                                                                  \
    "It runs Go, whose locks put no thread to sleep, so their waits are not here. Use Go's own " \
    "mutex profile, which 'lockprof report' reads."
#define TOKIO_NOTE \
    "It runs tokio, whose async locks put no thread to sleep, so their waits are not here."
#define LLVM_OPENMP_NOTE \
    "It uses LLVM's OpenMP, whose locks and barriers spin: that looks like running, not waiting."

static const struct {
    const char *prefix, *note;
} libraries[] = {
    {"libgomp", "It uses OpenMP (libgomp), whose locks spin, and then sleep where only the "
                "observer can see."},
    {"libomp.so", LLVM_OPENMP_NOTE},
    {"libiomp5", LLVM_OPENMP_NOTE},
    {"libtbb.so",
     "It uses TBB, whose spin_mutex never sleeps: that looks like running, not waiting."},
    {"libboost_fiber", "It uses Boost.Fiber, whose locks put no thread to sleep and are not seen."},
    {"libgo.so", GO_NOTE},
};

static void note_library(struct profile *profile, const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(libraries); i++)
        if (g_str_has_prefix(name, libraries[i].prefix))
            profile_add_note(profile, "%s", libraries[i].note);
}

static void note_needed_libraries(struct profile *profile, const struct elf_file *file)
{
    Elf_Scn *section = elf_file_section(file, ".dynamic");
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_NEEDED)
            note_library(profile, elf_strptr(file->elf, header.sh_link, entry.d_un.d_val));
}

static bool has_constant(const struct elf_file *file, const char *text)
{
    Elf_Scn *section = elf_file_section(file, ".rodata");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

void blind_spots_of_file(struct profile *profile, const char *path)
{
    struct elf_file *file = elf_file_open(path, NULL);
    if (!file)
        return;
    note_needed_libraries(profile, file);
    if (elf_file_section(file, ".go.buildinfo"))
        profile_add_note(profile, GO_NOTE);
    /* Even a stripped Rust program keeps the paths of its crates, for its panic messages. */
    if (has_constant(file, "/tokio-1."))
        profile_add_note(profile, TOKIO_NOTE);
    elf_file_close(file);
}

void blind_spots_of_process(struct profile *profile, int32_t pid)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", proc_live_thread(pid));
    blind_spots_of_file(profile, program);

    struct proc_maps *maps = proc_maps_open(pid);
    for (struct proc_mapping mapping; proc_maps_next(maps, &mapping);)
        note_library(profile, file_name_of(mapping.path));
    proc_maps_close(maps);
}

bool has_blind_spot(const struct profile *profile)
{
    GPtrArray *notes = profile->notes;
    bool found = g_ptr_array_find_with_equal_func(notes, TOKIO_NOTE, g_str_equal, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        found |= g_ptr_array_find_with_equal_func(notes, libraries[i].note, g_str_equal, NULL);
    return found;
}
