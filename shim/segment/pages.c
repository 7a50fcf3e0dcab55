#include "shim/segment/pages.h"

#include "shim/base/kernel_calls.h"
#include "shim/segment/fair_share.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* So much of each table is enough to name a few locks and their culprits. */
#define BASIC_BYTES 5120

struct pages {
    uint64_t secured[TABLE_COUNT]; /* the offset in the file up to which a table may be written */
    uint64_t taken_bytes;
    struct file_system at_first;
    bool is_fixed; /* the kernel cannot secure pages later */
};

static ROOM_FOR(room, struct pages);
#define state ((struct pages *)room.start)

static uint64_t end_of(enum segment_table id, uint32_t count)
{
    const struct segment_table_layout *table = &segment_layout.tables[id];
    return table->offset + (uint64_t)count * table->record_size;
}

static uint64_t page_start(uint64_t offset)
{
    return offset & ~(getauxval(AT_PAGESZ) - 1);
}

static uint64_t page_end(uint64_t offset)
{
    return page_start(offset + getauxval(AT_PAGESZ) - 1);
}

static struct file_system file_system_of(const struct statfs *status)
{
    uint64_t block_bytes = (uint64_t)status->f_bsize;
    return (struct file_system){status->f_blocks * block_bytes, status->f_bavail * block_bytes,
                                status->f_files - status->f_ffree};
}

/* After a chroot the path leads elsewhere or nowhere, and the first figures must do. */
static struct file_system file_system_now(void)
{
    struct statfs status;
    if (file_system_is_roomy(&state->at_first) ||
        syscall(SYS_statfs, shim.settings.runtime_dir, &status) != 0)
        return state->at_first;
    struct file_system now = file_system_of(&status);
    return now.size_bytes == state->at_first.size_bytes ? now : state->at_first;
}

static bool populate(uint64_t from, uint64_t to)
{
    if (syscall(SYS_madvise, (char *)shim.segment + from, to - from, MADV_POPULATE_WRITE) != 0)
        return false;
    add_relaxed(state->taken_bytes, to - from);
    return true;
}

/* Before Linux 5.14 pages cannot be secured one by one, so each table takes its part now. */
static int take_all_at_once(int file)
{
    uint32_t one_in = 1;
    while (one_in < 256 &&
           !fair_share_allows(&state->at_first, segment_layout.size / one_in, NEED_DETAIL))
        one_in *= 2;
    state->is_fixed = true;
    for (enum segment_table id = 0; id < TABLE_COUNT; id++) {
        uint64_t start = id == TABLE_TICKS ? 0 : end_of(id, 0);
        uint64_t size = (end_of(id, segment_layout.tables[id].capacity) - start) / one_in;
        uint64_t end = start + (size > BASIC_BYTES ? size : BASIC_BYTES);
        state->secured[id] = end < segment_layout.size ? end : segment_layout.size;
        if (syscall(SYS_fallocate, file, 0, start, state->secured[id] - start) != 0)
            return -errno;
    }
    return 0;
}

int pages_open(int file)
{
    struct statfs status;
    if (syscall(SYS_fstatfs, file, &status) == 0)
        state->at_first = file_system_of(&status);
    if (!fair_share_allows(&state->at_first, (uint64_t)TABLE_COUNT * BASIC_BYTES, NEED_BASICS))
        return -ENOSPC;
    uint64_t header_end = page_end(end_of(TABLE_TICKS, SEGMENT_TICKS));
    if (!populate(0, header_end))
        return errno == EINVAL ? take_all_at_once(file) : -ENOSPC;
    for (enum segment_table id = 0; id < TABLE_COUNT; id++)
        state->secured[id] = end_of(id, 0) > header_end ? end_of(id, 0) : header_end;
    return 0;
}

static bool grow(enum segment_table id, uint64_t secured, uint64_t end)
{
    uint64_t from = page_start(secured), to = page_end(end);
    struct file_system system = file_system_now();
    enum need need = end - end_of(id, 0) <= BASIC_BYTES ? NEED_BASICS : NEED_DETAIL;
    if (!fair_share_allows(&system, load_relaxed(state->taken_bytes) + to - from, need) ||
        !populate(from, to))
        return false;
    raise_to(&state->secured[id], to);
    return true;
}

bool pages_secure(enum segment_table id, uint32_t count)
{
    uint64_t secured = load_relaxed(state->secured[id]), end = end_of(id, count);
    if (end <= secured)
        return true;
    if (state->is_fixed || !kernel_calls_begin())
        return false;
    bool has_grown = grow(id, secured, end);
    kernel_calls_end();
    return has_grown;
}

uint32_t pages_secure_count(enum segment_table id)
{
    const struct segment_table_layout *table = &segment_layout.tables[id];
    uint64_t count = (load_relaxed(state->secured[id]) - table->offset) / table->record_size;
    return count < table->capacity ? (uint32_t)count : table->capacity;
}
