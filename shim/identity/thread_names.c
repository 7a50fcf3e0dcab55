#include "shim/identity/thread_names.h"

#include "shim/base/kernel_calls.h"
#include "shim/runtime/thread.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAME_BYTES sizeof(((struct segment_thread *)0)->name)

/* In self.record: the index is of a record that threads share by name. */
#define SHARED_RECORD 0x8000

/* A thread id comes round again, but seldom with the same descriptor. */
static uint64_t key_of(unsigned long thread, int32_t tid)
{
    return hash_add(hash_add(TABLE_THREADS, thread), (uint32_t)tid);
}

static uint16_t intern_thread(uint64_t key, int32_t tid, const char *name, enum fill fill)
{
    uint32_t index = index_find(key);
    if (index || !(index = table_append(TABLE_THREADS, 1, fill)))
        return (uint16_t)index;
    struct segment_thread *record = &shim.segment->threads[index];
    record->tid = tid;
    memcpy(record->name, name, NAME_BYTES);
    publish(record->ready, 1);
    index_add(TABLE_THREADS, key, index);
    return (uint16_t)index;
}

uint16_t thread_shared_record(const char name[NAME_BYTES], bool may_make)
{
    uint64_t key = hash_bytes(TABLE_THREADS, name, NAME_BYTES);
    return may_make ? intern_thread(key, 0, name, FILL_ALL) : (uint16_t)index_find(key);
}

static void ask_for_name(char name[NAME_BYTES])
{
    if (kernel_calls_begin()) {
        syscall(SYS_prctl, PR_GET_NAME, name, 0L, 0L, 0L);
        kernel_calls_end();
    }
}

uint16_t thread_record(enum fill fill)
{
    if (self.record && !(self.record & SHARED_RECORD))
        return self.record;
    uint32_t renames = load_relaxed(process->renames);
    if (self.record && self.renames == renames && !table_has_room(TABLE_THREADS, 1, fill))
        return self.record & ~SHARED_RECORD;

    char name[NAME_BYTES] = {0};
    ask_for_name(name);
    self.renames = renames;
    self.record = intern_thread(key_of(pthread_self(), self.tid), self.tid, name, fill);
    if (!self.record)
        self.record = SHARED_RECORD | thread_shared_record(name, true);
    /* Another thread may have named this one before the record was there to be found. */
    else if (load_relaxed(process->renames) != renames)
        ask_for_name(shim.segment->threads[self.record].name);
    return self.record & ~SHARED_RECORD;
}

void thread_renamed(unsigned long thread, int32_t tid, const char *name)
{
    char padded[NAME_BYTES] = {0};
    memcpy(padded, name, strnlen(name, NAME_BYTES - 1));
    uint64_t key = key_of(thread, tid);
    __atomic_fetch_add(&process->renames, 1, __ATOMIC_SEQ_CST);
    /* A confined thread cannot ask for its name later, so it gets its record now. */
    uint32_t index = kernel_calls_state() == KERNEL_CALLS_ALLOWED
                         ? index_find(key)
                         : intern_thread(key, tid, padded, FILL_MOST);
    if (index)
        memcpy(shim.segment->threads[index].name, padded, NAME_BYTES);
}
