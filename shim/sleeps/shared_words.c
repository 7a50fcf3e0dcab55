#include "shim/sleeps/shared_words.h"

#include "shim/blame/instances.h"
#include "shim/identity/mappings.h"
#include "shim/identity/modules.h"
#include "shim/identity/stacks.h"
#include "shim/runtime/clock.h"
#include "shim/sharing/board.h"
#include "shim/upkeep/own_work.h"

#define PLACE_BITS 8

/* A word that another process slept on this lately is not its sleeper's own. */
#define SHARED_WITHIN_NS 1000000000

/* In the key of a word's place. */
#define IN_NAMED_FILE 2

_Static_assert(NOTE_FRAMES == SLEEP_FRAMES, "a note names a class");

/* `check` ties the key to an address, so that a torn entry is a miss. A child inherits these. */
static struct known_place {
    uint64_t key; /* 0 for private memory */
    uint64_t check;
} known_places[1 << PLACE_BITS];

static never_inline uint64_t ask_for_key(const void *address)
{
    struct own_work work;
    struct shared_place place;
    if (!own_work_enter(&work, 0))
        return 0;
    bool is_shared = !memory_is_private(address) &&
                     shared_place_of(address, &place) == SHARING_SHARED && board_open();
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    return is_shared
               ? (place.key & ~(uint64_t)IN_NAMED_FILE) | 1 | (place.name[0] ? IN_NAMED_FILE : 0)
               : 0;
}

static uint64_t key_of(const void *address)
{
    if (memory_is_known_private(address))
        return 0;
    struct known_place *known = &known_places[hash_lock(address, PLACE_BITS)];
    uint64_t when = hash_add((uintptr_t)address, load_relaxed(mappings.changes));
    uint64_t key = load_relaxed(known->key);
    if (load_relaxed(known->check) == (when ^ key))
        return key;
    key = ask_for_key(address);
    store_relaxed(known->key, key);
    store_relaxed(known->check, when ^ key);
    return key;
}

static uint32_t family(void)
{
    return (uint32_t)shim.random_seed | 1;
}

static uint32_t hash_note(uint32_t stack_hash, const uintptr_t *frames)
{
    return (uint32_t)hash_bytes(hash_add(family(), stack_hash), frames,
                                NOTE_FRAMES * sizeof *frames);
}

static never_inline void write_code(struct sleep_note *note, uint32_t stack_hash)
{
    uintptr_t frames[NOTE_FRAMES + STACK_OWN_FRAMES];
    bool is_truncated;
    for (size_t i = stack_walk(frames, NOTE_FRAMES, &is_truncated); i < NOTE_FRAMES; i++)
        frames[i] = 0;
    for (size_t i = 0; i < NOTE_FRAMES; i++)
        store_relaxed(note->frames[i], frames[i]);
    store_relaxed(note->frames_hash, hash_note(stack_hash, frames));
    store_relaxed(note->family, family());
    publish(note->stack_hash, stack_hash);
}

/* 0 if the note is torn, or the table full. */
static uint16_t intern_code(const struct sleep_note *note, uint32_t stack_hash)
{
    uintptr_t frames[NOTE_FRAMES];
    for (size_t i = 0; i < NOTE_FRAMES; i++)
        frames[i] = load_relaxed(note->frames[i]);
    if (hash_note(stack_hash, frames) != load_relaxed(note->frames_hash))
        return 0;
    segment_address addresses[NOTE_FRAMES];
    size_t depth = 0;
    for (; depth < NOTE_FRAMES && frames[depth]; depth++)
        addresses[depth] = module_address(frames[depth] - 1) + 1;
    return stack_intern(addresses, depth, depth == NOTE_FRAMES, FILL_ALL);
}

/* In own work: gives the queue its entry in this process, under the class that all agree on. */
static bool describe(const struct shared_word *word, const struct word_call *call,
                     uint32_t stack_hash, uint64_t board_key, uint64_t now_ns)
{
    struct shared_place place;
    struct lent_site lent = {.name = NULL};
    if (!(word->key & IN_NAMED_FILE))
        lent.stack = intern_code(word->note, stack_hash);
    else if (shared_place_of(call->address, &place) == SHARING_SHARED)
        lent.name = place.name;
    if (!lent.name && !lent.stack)
        return false;
    lent_site = &lent;
    instance_forget(word->queue);
    struct instance *instance = instance_for(word->queue, call->kind, USE_CONTENDED, now_ns);
    lent_site = NULL;
    if (!instance)
        return false;
    store_relaxed(shim.segment->locks[load_relaxed(instance->class)].is_shared, 1);
    instance->places_changes = load_relaxed(shared_places_changes);
    store_relaxed(instance->shared_key, board_key);
    store_relaxed(instance->is_shared, true);
    return true;
}

static void find_queue(struct shared_word *word, const struct word_call *call)
{
    uint32_t stack_hash = load_published(word->note->stack_hash);
    bool is_named = word->key & IN_NAMED_FILE;
    if (!is_named && load_relaxed(word->note->family) != family())
        return;
    uint64_t board_key = is_named ? word->key : hash_add(family(), stack_hash) | 1;
    word->queue = queue_of_code((uint32_t)(board_key >> 32));
    const struct instance *instance = instance_find(word->queue);
    if (instance && load_relaxed(instance->is_shared) &&
        instance_is_current(instance, word->queue, call->kind))
        return;
    struct own_work work;
    bool is_described = own_work_enter(&work, 0);
    if (is_described) {
        is_described = describe(word, call, stack_hash, board_key, work.began_ns);
        own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    }
    if (!is_described)
        word->queue = 0;
}

struct shared_word shared_word_join(const struct word_call *call, const struct sleep_site *code)
{
    struct shared_word word = {.key = key_of(call->address)};
    struct sleep_note *note = word.note =
        word.key ? sleep_note_claim(board_sleep_notes(), word.key) : NULL;
    if (!note)
        return word;
    uint64_t coarse_ns = clock_coarse_ns();
    bool has_company = add_relaxed(note->asleep, 1) != 0;
    bool has_other_sleepers =
        has_company || (load_relaxed(note->pid) != process->name.pid &&
                        elapsed_ns(load_relaxed(note->slept_ns), coarse_ns) < SHARED_WITHIN_NS);
    if (has_company)
        store_relaxed(note->has_had_several, true);
    store_relaxed(note->pid, process->name.pid);
    store_relaxed(note->slept_ns, coarse_ns);
    bool needs_code = load_relaxed(note->family) != family() ||
                      (!has_other_sleepers && load_relaxed(note->stack_hash) != code->stack_hash);
    if (!(word.key & IN_NAMED_FILE) && needs_code)
        write_code(note, code->stack_hash);
    find_queue(&word, call);
    return word;
}

void shared_word_leave(const struct shared_word *word)
{
    uint32_t asleep = load_relaxed(word->note->asleep);
    while (asleep && load_relaxed(word->note->key) == word->key &&
           !__atomic_compare_exchange_n(&word->note->asleep, &asleep, asleep - 1, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

struct shared_word shared_word_find(const struct word_call *call)
{
    struct shared_word word = {.key = key_of(call->address)};
    word.note = word.key ? sleep_note_find(board_sleep_notes(), word.key) : NULL;
    if (word.note && load_relaxed(word.note->asleep))
        find_queue(&word, call);
    return word;
}
