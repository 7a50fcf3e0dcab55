/* The memory of another process, and the files that it has loaded. It is only ever read. */
#ifndef LOCKPROF_OBSERVE_ADDRESS_SPACE_H
#define LOCKPROF_OBSERVE_ADDRESS_SPACE_H

#include "lockprof/observe/code_file.h"

struct address_space {
    int32_t tid;       /* any live thread of the process: the first may have ended */
    GHashTable *files; /* from code_files_new */
    GArray *loads;     /* where each file lies, in order of address */
    int64_t listed_at_ns, listing_cost_ns;
    bool has_segment;
};

/* The files that address spaces share. It must outlive every location found through them. */
GHashTable *code_files_new(void);

void address_space_init(struct address_space *space, int32_t tid, GHashTable *files);
void address_space_clear(struct address_space *space);

/* Returns how many bytes could be read, from the first on. */
size_t address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                          size_t size);

/* For code and for globals. */
struct location address_space_locate(struct address_space *space, uint64_t address);

/* The other way round; 0 if the file is not loaded here. */
uint64_t address_space_address_of(struct address_space *space, struct location location);

/* The address of a symbol that the program or a libpython exports, or 0. */
uint64_t address_space_python_symbol(struct address_space *space, const char *name);

/*
 * Lists the loaded files afresh if the list is old; sooner if it `missed` an address of code.
 * Returns whether it did.
 */
bool address_space_refresh(struct address_space *space, bool missed);

/* Whether a shim records here by now. It does not before its start, nor in some children. */
bool address_space_has_segment(struct address_space *space);

#endif
