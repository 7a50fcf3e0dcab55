#include "shim/sharing/board.h"

#include "shim/base/bare_syscall.h"
#include "shim/base/kernel_calls.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/process.h"
#include "shim/sharing/sleep_notes.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SETS 64
#define WAYS 8
#define ENTRIES 26

/* An entry is a process id below the time at which the wait began, which wraps in 13 days. */
#define PID_BITS 22
#define TIME_UNIT_BITS 8

/* A killed waiter stays listed, so whoever has waited this long must be shown to live. */
#define SUSPECT_NS 100000000

/* Once a holder that is not profiled has been met, a slow wake-up may be its hold for a while. */
#define STRANGER_NS 1000000000
#define SURE_WAKE_UP_NS 200000

/* Times are CLOCK_MONOTONIC's, since each process has a precise clock of its own. */
struct board_slot {
    uint64_t key;
    uint64_t charged_ns;
    uint64_t released_ns;
    uint64_t stranger_ns;
    uint64_t left_ns; /* the uncharged waiting of those who have gone */
    uint64_t crowd;   /* waiters that found no entry */
    uint64_t entries[ENTRIES];
};

struct board {
    struct board_slot sets[SETS][WAYS];
    struct sleep_notes sleep_notes;
};

/* A forked child keeps the mapping. */
static struct board *board;
static bool has_failed;

bool board_open(void)
{
    if (load_published(board) || load_relaxed(has_failed) || !kernel_calls_begin())
        return load_published(board);
    int file = runtime_dir_open_board(shim.settings.runtime_dir, sizeof *board);
    struct board *mapped = MAP_FAILED, *none = NULL;
    if (file >= 0) {
        mapped = (void *)syscall(SYS_mmap, NULL, sizeof *board, (long)(PROT_READ | PROT_WRITE),
                                 (long)MAP_SHARED, (long)file, 0L);
        syscall(SYS_close, file);
    }
    if (mapped == MAP_FAILED)
        store_relaxed(has_failed, file != -EAGAIN);
    else if (!__atomic_compare_exchange_n(&board, &none, mapped, false, __ATOMIC_RELEASE,
                                          __ATOMIC_RELAXED))
        syscall(SYS_munmap, mapped, sizeof *board);
    kernel_calls_end();
    return load_published(board);
}

struct sleep_notes *board_sleep_notes(void)
{
    return load_published(board) ? &board->sleep_notes : NULL;
}

static uint64_t entry_for(uint64_t since_ns)
{
    return since_ns >> TIME_UNIT_BITS << PID_BITS | (uint32_t)process->name.pid;
}

static uint64_t age_ns(uint64_t entry, uint64_t at_ns)
{
    int64_t units =
        (int64_t)((at_ns >> TIME_UNIT_BITS << PID_BITS) - (entry >> PID_BITS << PID_BITS));
    return units > 0 ? (uint64_t)units >> PID_BITS << TIME_UNIT_BITS : 0;
}

static bool process_is_gone(uint64_t entry)
{
    if (!kernel_calls_begin())
        return false;
    bool is_gone =
        bare_syscall(SYS_getpgid, (long)(entry & ((1U << PID_BITS) - 1)), 0, 0, 0) == -ESRCH;
    kernel_calls_end();
    return is_gone;
}

/* How long an entry's waiter has waited, but at most `most_ns`. False if it has none. */
static bool read_entry(uint64_t *place, uint64_t at_ns, uint64_t most_ns, uint64_t *waited_ns)
{
    uint64_t entry = load_relaxed(*place);
    if (!entry)
        return false;
    uint64_t age = age_ns(entry, at_ns);
    /* It is asked once in each such period, however often the lock changes hands. */
    if (age / SUSPECT_NS != elapsed_ns(most_ns, age) / SUSPECT_NS && process_is_gone(entry)) {
        __atomic_compare_exchange_n(place, &entry, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        return false;
    }
    *waited_ns = age < most_ns ? age : most_ns;
    return true;
}

static bool has_entries(const struct board_slot *slot)
{
    for (int i = 0; i < ENTRIES; i++)
        if (load_relaxed(slot->entries[i]))
            return true;
    return false;
}

static struct board_slot *set_of(uint64_t key)
{
    return board->sets[(key >> 32) % SETS];
}

static struct board_slot *find(uint64_t key)
{
    for (int way = 0; key && load_published(board) && way < WAYS; way++)
        if (load_relaxed(set_of(key)[way].key) == key)
            return &set_of(key)[way];
    return NULL;
}

static struct board_charge take_accrued(struct board_slot *slot, uint64_t at_ns)
{
    uint64_t stretch_ns =
        elapsed_ns(__atomic_exchange_n(&slot->charged_ns, at_ns, __ATOMIC_RELAXED), at_ns);
    struct board_charge charge = {0};
    for (int i = 0; i < ENTRIES; i++) {
        uint64_t waited_ns;
        if (!read_entry(&slot->entries[i], at_ns, stretch_ns, &waited_ns))
            continue;
        charge.waiters++;
        charge.wait_ns += waited_ns;
        charge.longest_ns = waited_ns > charge.longest_ns ? waited_ns : charge.longest_ns;
    }
    /* Nobody takes a killed waiter out of the crowd, so it is counted afresh when all is quiet. */
    if (!charge.waiters && load_relaxed(slot->crowd))
        store_relaxed(slot->crowd, 0);
    uint16_t crowd = (uint16_t)load_relaxed(slot->crowd);
    charge.waiters += crowd;
    charge.wait_ns +=
        charge.longest_ns * crowd + __atomic_exchange_n(&slot->left_ns, 0, __ATOMIC_RELAXED);
    return charge;
}

static struct board_slot *idlest_of(struct board_slot *set)
{
    struct board_slot *idlest = NULL;
    for (struct board_slot *way = set; way < set + WAYS; way++)
        if ((!idlest || load_relaxed(way->charged_ns) < load_relaxed(idlest->charged_ns)) &&
            !has_entries(way))
            idlest = way;
    return idlest;
}

static struct board_slot *claim(uint64_t key, uint64_t at_ns)
{
    struct board_slot *set = set_of(key), *slot = idlest_of(set);
    if (!slot) {
        uint64_t waited_ns;
        struct board_slot *suspect = &set[at_ns % WAYS];
        for (int i = 0; i < ENTRIES; i++)
            read_entry(&suspect->entries[i], at_ns, UINT64_MAX, &waited_ns);
        return NULL;
    }
    uint64_t occupant = load_relaxed(slot->key);
    struct board_slot *rival = find(key);
    if (rival || !__atomic_compare_exchange_n(&slot->key, &occupant, key, false, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED))
        return find(key);
    store_relaxed(slot->stranger_ns, 0);
    take_accrued(slot, at_ns);
    return slot;
}

struct board_ticket board_wait_begin(uint64_t key)
{
    if (!key || !load_published(board))
        return (struct board_ticket){0};
    struct board_ticket ticket = {.since_ns = clock_monotonic_ns()};
    if (!(ticket.slot = find(key)) && !(ticket.slot = claim(key, ticket.since_ns)))
        return ticket;
    for (int i = 0; i < ENTRIES && !ticket.entry; i++) {
        uint64_t *entry = &ticket.slot->entries[i], vacant = 0;
        if (!load_relaxed(*entry) &&
            __atomic_compare_exchange_n(entry, &vacant, entry_for(ticket.since_ns), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            ticket.entry = entry;
    }
    if (!ticket.entry)
        add_relaxed(ticket.slot->crowd, 1);
    return ticket;
}

void board_wait_end(const struct board_ticket *ticket)
{
    struct board_slot *slot = ticket->slot;
    if (!slot)
        return;
    uint64_t *word = ticket->entry ? ticket->entry : &slot->crowd;
    uint64_t old = ticket->entry ? entry_for(ticket->since_ns) : load_relaxed(*word);
    if (ticket->entry)
        __atomic_compare_exchange_n(word, &old, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    while (
        !ticket->entry && old &&
        !__atomic_compare_exchange_n(word, &old, old - 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    uint64_t charged_ns = load_relaxed(slot->charged_ns);
    add_relaxed(slot->left_ns,
                elapsed_ns(charged_ns > ticket->since_ns ? charged_ns : ticket->since_ns,
                           clock_monotonic_ns()));
}

bool board_has_waiters(uint64_t key)
{
    const struct board_slot *slot = find(key);
    return slot && (load_relaxed(slot->left_ns) || load_relaxed(slot->crowd) || has_entries(slot));
}

struct board_charge board_charge(uint64_t key)
{
    struct board_slot *slot = find(key);
    if (!slot)
        return (struct board_charge){0};
    uint64_t at_ns = clock_monotonic_ns();
    store_relaxed(slot->released_ns, at_ns);
    return take_accrued(slot, at_ns);
}

struct board_rest board_take_rest(const struct board_ticket *ticket)
{
    struct board_slot *slot = ticket->slot;
    if (!slot)
        return (struct board_rest){0};
    uint64_t at_ns = clock_monotonic_ns(), released_ns = load_relaxed(slot->released_ns);
    uint64_t charged_ns = load_relaxed(slot->charged_ns);
    /* Several readers wake from one release, so one since this wait began will do too. */
    bool was_released = released_ns >= charged_ns || released_ns >= ticket->since_ns;
    uint64_t last_ns = released_ns > ticket->since_ns ? released_ns : ticket->since_ns;
    bool is_prompt = elapsed_ns(last_ns, at_ns) < SURE_WAKE_UP_NS;
    if (released_ns < ticket->since_ns && !is_prompt)
        store_relaxed(slot->stranger_ns, at_ns);
    uint64_t stranger_ns = load_relaxed(slot->stranger_ns);
    bool has_strangers = stranger_ns && elapsed_ns(stranger_ns, at_ns) < STRANGER_NS;
    return (struct board_rest){take_accrued(slot, at_ns).wait_ns,
                               was_released && (is_prompt || !has_strangers)};
}
