/*
 * Turns places in modules into names. Results are cached by build id and owned by the cache.
 * An offset is an address as the file has it: the address in the host less the load bias.
 * One thread at a time may use a cache and its modules.
 */
#ifndef LOCKPROF_SYMBOLS_SYMBOLS_H
#define LOCKPROF_SYMBOLS_SYMBOLS_H

#include "lockprof/profile/profile.h"
#include "lockprof/symbols/code_facts.h"
#include "lockprof/symbols/module_identity.h"
#include "lockprof/symbols/perf_map.h"

struct symbols;
struct module;
struct elf_file;

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* Closes the files and frees the debug information of modules, but keeps the names found so far. */
void symbols_trim(struct symbols *symbols);

/* These keep files until the next trim, so that a process can be named after it has ended. */
void symbols_keep_process(struct symbols *symbols, int32_t pid);
void symbols_keep_file(struct symbols *symbols, const struct elf_file *file,
                       const struct module_identity *identity);

/* For a reader that runs for months. No module, frame or name may be in use. */
void symbols_forget_if_large(struct symbols *symbols);

/* The frame of a call from code in no module, if the process's perf map names it; or else NULL. */
const struct profile_frame *symbols_generated_frame(struct symbols *symbols,
                                                    const struct process_identity *process,
                                                    uint64_t return_address);

/* Never NULL: a module whose file is gone or has been replaced gives module+offset names. */
struct module *symbols_module(struct symbols *symbols, const struct module_identity *identity);

/* Why this module lacks names, as a sentence for the profile; NULL if there is nothing to tell. */
const char *module_problem(struct module *module);

/* The frames of the call that returns to `offset`: the real function, then those inlined in it. */
const struct profile_frame *module_frames(struct module *module, uint64_t offset, size_t *count);

/* The function of this module that the call goes to directly, without a line; or NULL. */
const struct profile_frame *module_callee(struct module *module, uint64_t offset);

/* Whether this is true of the call that returns to `offset`. */
bool module_fact(struct module *module, uint64_t offset, enum code_fact fact);

/* How far into its function `offset`, a return address, lies; 0 without a symbol. */
uint64_t module_offset_in_function(struct module *module, uint64_t offset);

/* The name of the lock at `offset`: `cache.shards[3].mutex`, `cache+0x78` or `app+0x4040`. */
const char *module_lock_name(struct module *module, uint64_t offset);

#endif
