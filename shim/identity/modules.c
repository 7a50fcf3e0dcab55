#include "shim/identity/modules.h"

#include "shim/base/program_headers.h"
#include "shim/segment/tables.h"
#include "shim/unwind/find_module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATH_BYTES sizeof(((struct segment_module *)0)->path)

static char program_path[PATH_BYTES], start_directory[PATH_BYTES];

struct build_id {
    const uint8_t *bytes;
    uint32_t size;
};

void modules_setup(void)
{
    /* Without an interpreter of its own, the process is the loader run by hand. */
    if (!getauxval(AT_BASE) ||
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program_path, PATH_BYTES - 1) <= 0)
        strncpy(program_path, getauxval(AT_EXECFN) ? (const char *)getauxval(AT_EXECFN) : "",
                PATH_BYTES - 1);
    if (syscall(SYS_getcwd, start_directory, PATH_BYTES) <= 0)
        start_directory[0] = '\0';
}

static bool is_readable(struct program_headers headers, const Elf64_Phdr *part)
{
    for (const Elf64_Phdr *load = headers.first; load < headers.first + headers.count; load++)
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && part->p_vaddr >= load->p_vaddr &&
            part->p_filesz <= load->p_filesz &&
            part->p_vaddr - load->p_vaddr <= load->p_filesz - part->p_filesz)
            return true;
    return false;
}

static struct build_id find_in_notes(const uint8_t *notes, uint64_t size, uint64_t alignment)
{
    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        uint64_t name = at + sizeof note;
        uint64_t content = (name + note.n_namesz + alignment - 1) & ~(alignment - 1);
        if (content + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes + name, "GNU", 4) == 0 &&
            note.n_descsz <= sizeof(((struct segment_module *)0)->build_id))
            return (struct build_id){notes + content, note.n_descsz};
        at = (content + note.n_descsz + alignment - 1) & ~(alignment - 1);
    }
    return (struct build_id){NULL, 0};
}

static struct build_id find_build_id(const struct dl_find_object *object)
{
    struct program_headers headers = object->dlfo_link_map->l_name[0]
                                         ? program_headers_of_library(object->dlfo_map_start)
                                         : program_headers_of_program();
    struct build_id id = {NULL, 0};
    for (size_t i = 0; i < headers.count && !id.size; i++) {
        const Elf64_Phdr *part = &headers.first[i];
        if (part->p_type == PT_NOTE && is_readable(headers, part))
            id = find_in_notes((const uint8_t *)(object->dlfo_link_map->l_addr + part->p_vaddr),
                               part->p_filesz, part->p_align == 8 ? 8 : 4);
    }
    return id;
}

static size_t append(char *path, size_t length, const char *text)
{
    size_t size = strnlen(text, PATH_BYTES - 1 - length);
    memcpy(path + length, text, size);
    return length + size;
}

static uint16_t intern_module(const struct dl_find_object *object)
{
    const char *name =
        object->dlfo_link_map->l_name[0] ? object->dlfo_link_map->l_name : program_path;
    struct build_id id = find_build_id(object);
    uint64_t key = hash_bytes(hash_bytes(TABLE_MODULES, name, strlen(name)), id.bytes, id.size);
    uint32_t index = index_find(key);
    if (index || !(index = table_append(TABLE_MODULES, 1, FILL_ALL)))
        return (uint16_t)index;

    struct segment_module *module = &shim.segment->modules[index];
    size_t length = 0;
    if (name[0] != '/' && strchr(name, '/'))
        length = append(module->path, append(module->path, 0, start_directory), "/");
    append(module->path, length, name);
    module->build_id_size = id.size;
    if (id.size)
        memcpy(module->build_id, id.bytes, id.size);
    publish(module->ready, 1);
    index_add(TABLE_MODULES, key, index);
    return (uint16_t)index;
}

segment_address module_address(uintptr_t address)
{
    segment_address known = module_address_if_known(address);
    if (known)
        return known;

    const uint64_t offset_mask = (UINT64_C(1) << SEGMENT_OFFSET_BITS) - 1;
    uint32_t unloads = load_relaxed(shim.unloads);
    struct dl_find_object object;
    if (!find_module(address, &object))
        return address & offset_mask;
    uintptr_t start = (uintptr_t)object.dlfo_map_start, end = (uintptr_t)object.dlfo_map_end;
    uint64_t key = hash_add(hash_add((uintptr_t)object.dlfo_link_map, start), end);
    uint16_t index = cache_find(key);
    if (!index) {
        if (!(index = intern_module(&object))) {
            process_flag(SEGMENT_NO_MODULE_ROOM);
            return address & offset_mask;
        }
        cache_remember(key, index);
    }
    uint64_t bias = ((uint64_t)index << SEGMENT_OFFSET_BITS) - object.dlfo_link_map->l_addr;
    self.module = (struct known_module){start, end - start, bias, unloads};
    return address + bias;
}
