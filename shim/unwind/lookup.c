#include "shim/unwind/lookup.h"

#include "shim/base/program_headers.h"
#include "shim/unwind/arch.h"
#include "shim/unwind/cache.h"
#include "shim/unwind/eh_frame.h"
#include "shim/unwind/find_module.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum {
    PLT_ENTRY_BYTES = 24
};

/* The program may have gaps, and then the loader reports each piece of it as a module. */
static struct program_headers of_program;

void rule_lookup_init(void)
{
    of_program = program_headers_of_program();
}

static struct program_headers headers_of(const struct dl_find_object *module)
{
    bool is_program = !module->dlfo_link_map->l_prev && !module->dlfo_link_map->l_name[0];
    return is_program ? of_program : program_headers_of_library(module->dlfo_map_start);
}

/* A module's whole range will not do as a bound: it has unreadable holes. */
static struct range segment_around(const struct dl_find_object *module, uintptr_t address)
{
    struct program_headers headers = headers_of(module);
    for (size_t i = 0; i < headers.count; i++) {
        const Elf64_Phdr *header = &headers.first[i];
        uintptr_t start = module->dlfo_link_map->l_addr + header->p_vaddr;
        struct range range = {start, start + header->p_filesz};
        if (header->p_type == PT_LOAD && (header->p_flags & PF_R) && range_holds(range, address, 1))
            return range;
    }
    return (struct range){0, 0};
}

static bool is_signal_return(uintptr_t code, struct range readable)
{
    if (SIGNAL_RETURN_CODE == 0)
        return false;
    return (range_holds(readable, code, sizeof(uintptr_t)) || readable_pages(code).high != 0) &&
           load_word(code) == SIGNAL_RETURN_CODE;
}

/* On aarch64 the PLT has no table. Its entries leave the stack and link register alone. */
static bool is_plt_entry(uintptr_t address, struct range readable)
{
    for (uintptr_t at = address; PLT_LAST_INSTRUCTION && at < address + PLT_ENTRY_BYTES; at += 4)
        if (range_holds(readable, at, sizeof(uintptr_t)) &&
            (uint32_t)load_word(at) == PLT_LAST_INSTRUCTION)
            return true;
    return false;
}

/* libc unloads its character set converters by itself, with no dlclose that could be seen. */
static bool may_vanish_unseen(const struct dl_find_object *module)
{
    return strstr(module->dlfo_link_map->l_name, "/gconv/") != NULL;
}

union rule rule_lookup(uintptr_t pc)
{
    uintptr_t address = pc - 1; /* a call can be the last instruction of its function */
    struct dl_find_object module;
    if (!find_module(address, &module)) {
        bool is_signal = is_signal_return(pc, (struct range){0, 0});
        return rule_of_kind(is_signal ? RULE_SIGNAL : RULE_NOT_CODE);
    }
    uintptr_t header = (uintptr_t)module.dlfo_eh_frame;
    struct eh_frame tables = {header, segment_around(&module, header)};
    union rule rule = header ? eh_frame_rule(&tables, address) : rule_of_kind(RULE_UNKNOWN);
    struct range code = segment_around(&module, address);
    if (is_signal_return(pc, code))
        rule = rule_of_kind(RULE_SIGNAL);
    else if (rule.kind == RULE_UNKNOWN && is_plt_entry(address, code))
        rule = (union rule){.kind = RULE_OFFSET, .cfa_register = REGISTER_SP};
    if (!may_vanish_unseen(&module))
        rule_cache_put(pc, rule);
    return rule;
}
