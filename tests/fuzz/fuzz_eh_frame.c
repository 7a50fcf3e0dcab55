/* The input is .eh_frame_hdr followed by .eh_frame, placed against unreadable pages. */
#include "shim/unwind/arch.h"
#include "shim/unwind/eh_frame.h"
#include "shim/unwind/unwind.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ROOM_BYTES = 64 << 10,
    CODE_BYTES = 1024 /* a seed's functions lie just before its tables */
};

static char *map_room(void)
{
    char *all = mmap(NULL, 3 * ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + ROOM_BYTES, ROOM_BYTES, PROT_READ | PROT_WRITE) != 0)
        abort();
    unwind_init();
    return all + ROOM_BYTES;
}

static bool is_in_frame(union rule rule, int64_t slot)
{
    return slot < 0 && slot >= -(int64_t)rule.cfa_words;
}

/* What a walk relies on without checking. */
static bool is_safe(union rule rule)
{
    if (rule.cfa_register >= REGISTER_COUNT)
        return false;
    return !(rule.is_usual_from_sp || rule.is_usual_from_fp) ||
           (is_in_frame(rule, rule.return_slot) &&
            (rule.fp_slot == SLOT_UNSAVED || is_in_frame(rule, rule.fp_slot)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *room;
    if (!room)
        room = map_room();
    if (size > ROOM_BYTES)
        return 0;
    uintptr_t start = (uintptr_t)memcpy(room + ROOM_BYTES - size, data, size);
    struct eh_frame tables = {start, {start, start + size}};
    for (uintptr_t address = start - CODE_BYTES; address < start; address += 29)
        if (!is_safe(eh_frame_rule(&tables, address)))
            abort();
    return 0;
}
