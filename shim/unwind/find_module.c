#include "shim/unwind/find_module.h"

#include "shim/base/bare_syscall.h"
#include "shim/base/dynamic_section.h"
#include "shim/base/program_headers.h"
#include "shim/unwind/readable.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

enum {
    MOST_LASTING = 256,
    MOST_LATER = 4096, /* ends a walk that has strayed into freed memory */
    MOST_PAUSES = 1000
};

struct extent {
    uintptr_t start;
    uintptr_t end;
    /* The kernel leaves this unmapped in the loader, so another library may come to lie there. */
    struct range gap_before_data;
    uintptr_t eh_frame;
    const struct link_map *module;
};

/* The modules that the program started with. They head the list, and are never unloaded. */
static struct extent lasting[MOST_LASTING];
static size_t lasting_count;

/* Threads that are reading the rest of the list, and threads in dlclose. Each yields to the other.
 */
static atomic_int readers, unloaders;

static struct extent measure(const struct link_map *module, struct program_headers headers)
{
    struct extent extent = {.start = UINTPTR_MAX, .module = module};
    bool is_this_module = false;
    for (size_t i = 0; i < headers.count; i++) {
        const Elf64_Phdr *header = &headers.first[i];
        uintptr_t start = module->l_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && start < extent.start)
            extent.start = start & -(uintptr_t)SMALLEST_PAGE_BYTES;
        if (header->p_type == PT_LOAD && extent.end)
            extent.gap_before_data =
                (struct range){pages_around(extent.end - 1, 1).high, pages_around(start, 1).low};
        if (header->p_type == PT_LOAD && start + header->p_memsz > extent.end)
            extent.end = start + header->p_memsz;
        if (header->p_type == PT_GNU_EH_FRAME)
            extent.eh_frame = start;
        is_this_module |= header->p_type == PT_DYNAMIC && start == (uintptr_t)module->l_ld;
    }
    return is_this_module ? extent : (struct extent){.module = module};
}

/* Empty unless the library's file starts at its base, as all but prelinked ones do. */
static struct extent measure_library(const struct link_map *library)
{
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)library->l_addr;
    if (!file || (readable_can_ask() && !readable_pages(library->l_addr).high))
        return (struct extent){.module = library};
    return measure(library, program_headers_of_library(file));
}

static bool needs(const struct link_map *module, const struct link_map *library)
{
    const char *names = NULL;
    for (const Elf64_Dyn *entry = module->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            names = dynamic_address(module, entry);
    for (const Elf64_Dyn *entry = module->l_ld; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && module_file_is(library, names + entry->d_un.d_val))
            return true;
    return false;
}

/* A constructor that ran before the shim's may have added modules that can go again. */
static bool is_lasting(const struct link_map *library)
{
    for (size_t i = lasting_count; i-- > 0;)
        if (needs(lasting[i].module, library))
            return true;
    return library->l_addr == _r_debug.r_ldbase;
}

void find_module_init(void)
{
    if (_dl_find_object)
        return;
    const struct link_map *program = _r_debug.r_map;
    lasting[0] = measure(program, program_headers_of_program());
    lasting_count = 1;
    bool is_past_libc = false;
    for (const struct link_map *library = program->l_next;
         library && lasting_count < MOST_LASTING && (!is_past_libc || is_lasting(library));
         library = library->l_next) {
        lasting[lasting_count++] = measure_library(library);
        is_past_libc |= module_file_is(library, "libc.so.6");
    }
}

static const struct link_map *first_later(void)
{
    return __atomic_load_n(&lasting[lasting_count - 1].module->l_next, __ATOMIC_ACQUIRE);
}

/* libc also unloads modules with no call of dlclose, so nothing is read on trust. */
static bool may_read(const struct link_map *library, struct range *readable)
{
    uintptr_t first = (uintptr_t)library, last = (uintptr_t)&library->l_next;
    if (!range_holds(*readable, first, sizeof(uintptr_t)))
        *readable = readable_pages(first);
    if (readable->high && !range_holds(*readable, last, sizeof(uintptr_t)))
        *readable = readable_pages(last);
    return readable->high && __atomic_load_n(&_r_debug.r_state, __ATOMIC_ACQUIRE) != RT_DELETE;
}

/* Of the modules that dlopen added, the only one that can hold the address. */
static struct extent nearest_later(uintptr_t address)
{
    struct extent none = {0};
    const struct link_map *nearest = NULL;
    uintptr_t nearest_base = 0;
    struct range readable = {0, 0};
    const struct link_map *library = first_later();
    for (int i = 0; library && i < MOST_LATER; i++) {
        if (!may_read(library, &readable))
            return none;
        if (library->l_addr <= address && library->l_addr > nearest_base) {
            nearest = library;
            nearest_base = library->l_addr;
        }
        library = __atomic_load_n(&library->l_next, __ATOMIC_ACQUIRE);
    }
    return nearest && may_read(nearest, &readable) ? measure_library(nearest) : none;
}

static bool describe(struct extent extent, uintptr_t address, struct dl_find_object *module)
{
    struct range gap = extent.gap_before_data;
    if (address < extent.start || address >= extent.end || range_holds(gap, address, 1))
        return false;
    /* Callers remember the range, so for code it stops short of the gap. */
    if (gap.low < gap.high && address < gap.low && extent.eh_frame < gap.low)
        extent.end = gap.low;
    module->dlfo_map_start = (void *)extent.start;
    module->dlfo_map_end = (void *)extent.end;
    module->dlfo_link_map = (struct link_map *)extent.module;
    module->dlfo_eh_frame = (void *)extent.eh_frame;
    return true;
}

bool find_module_in_list(uintptr_t address, struct dl_find_object *module)
{
    for (size_t i = 0; i < lasting_count; i++)
        if (describe(lasting[i], address, module))
            return true;
    if (!lasting_count || !first_later())
        return false;
    readers++;
    bool is_found = unloaders <= 0 && describe(nearest_later(address), address, module);
    readers--;
    return is_found;
}

void find_module_begin_unload(void)
{
    unloaders++;
    /* Bounded, since a signal handler may have jumped out of a reader. */
    const struct timespec pause = {0, 100000};
    int never_woken = 0;
    for (int i = 0; i < MOST_PAUSES && readers > 0; i++)
        bare_syscall(SYS_futex, (long)&never_woken, FUTEX_WAIT_PRIVATE, 0, (long)&pause);
}

void find_module_end_unload(void)
{
    unloaders--;
}

void find_module_after_fork(void)
{
    if (readers || unloaders)
        readers = unloaders = 0;
}
