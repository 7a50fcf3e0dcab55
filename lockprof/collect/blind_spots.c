#include "lockprof/collect/blind_spots.h"

#include "lockprof/base/known_names.h"
#include "lockprof/base/path.h"
#include "lockprof/base/proc.h"
#include "lockprof/symbols/elf_file.h"

static void note_library(struct profile *profile, const char *name)
{
    const struct known_name *known = known_name(KNOWN_BLIND_SPOT, "", name ?: "");
    if (!known)
        return;
    profile_add_note(profile, "%s", known->what);
    profile->gaps |= GAP_RUNTIME_LOCKS;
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
        note_library(profile, "(go)");
    /* Even a stripped Rust program keeps the paths of its crates, for its panic messages. */
    if (has_constant(file, "/tokio-1."))
        note_library(profile, "(tokio)");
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
