#include "shim/recording/exemplars.h"

#include "shim/identity/thread_names.h"
#include "shim/runtime/thread.h"

#include <string.h>

/* A list is the slots of one lock: half for the whole run, and half for recent waits. */
#define HALF 8
#define LIST_SLOTS (2 * HALF)
#define LISTS ((SEGMENT_EXEMPLARS - 1) / LIST_SLOTS)

/* Idle sleeps are far longer than any wait for a lock, so the two do not compete for lists. */
#define SLEEP_LISTS (LISTS / 3)

#define MILLISECOND_NS UINT64_C(1000000)
#define RECENT_NS (60000 * MILLISECOND_NS)
#define AGEING_NS (10000 * MILLISECOND_NS)

/* Of the waits that end within this time of a longer one, none is kept as recent. */
#define SHADOW_NS (50 * MILLISECOND_NS)

struct list {
    uint64_t slowest_ns;
    uint64_t newest_ns;
    uint64_t newest_ended_ns;
};

struct exemplars {
    uint16_t owners[LISTS]; /* 1 + the class; 0 in a list not yet made */
    uint32_t made[2];       /* for locks, and for sleeps */
    uint64_t refused_ns[2]; /* a wait that could take over no list, and when it ended */
    uint64_t refused_ended_ns[2];
    struct list lists[LISTS];
};

static ROOM_FOR(room, struct exemplars);
#define state ((struct exemplars *)room.start)

static struct segment_exemplar *slots_of(int list)
{
    return &shim.segment->exemplars[1 + list * LIST_SLOTS];
}

static bool is_sleep(uint16_t class)
{
    return lock_kind_may_be_idle(class_at(class)->kind);
}

static int find_list(uint16_t class)
{
    for (int list = 0; list < LISTS; list++)
        if (load_relaxed(state->owners[list]) == 1 + class)
            return list;
    return -1;
}

static bool may_make_list(uint16_t class)
{
    return load_relaxed(state->made[is_sleep(class)]) <
           (is_sleep(class) ? SLEEP_LISTS : LISTS - SLEEP_LISTS);
}

static int make_list(uint16_t class)
{
    if (!may_make_list(class))
        return -1;
    uint32_t first = table_append(TABLE_EXEMPLARS, LIST_SLOTS, FILL_ALL);
    add_relaxed(state->made[is_sleep(class)], first != 0);
    return first ? (int)(first / LIST_SLOTS) : -1;
}

/* The list whose waits are shortest and oldest, if this wait is far above them. */
static int list_to_take_over(uint16_t class, uint64_t wait_ns, uint64_t ended_ns)
{
    bool pool = is_sleep(class);
    if (wait_ns <= load_relaxed(state->refused_ns[pool]) &&
        ended_ns < load_relaxed(state->refused_ended_ns[pool]) + SHADOW_NS)
        return -1;
    int least = -1;
    float least_worth = (float)wait_ns / 2;
    for (int i = 0; i < LISTS; i++) {
        uint16_t owner = load_relaxed(state->owners[i]);
        if (!owner || is_sleep(owner - 1) != pool)
            continue;
        const struct list *list = &state->lists[i];
        float age = (float)elapsed_ns(load_relaxed(list->newest_ended_ns), ended_ns) / AGEING_NS;
        float worth = (float)load_relaxed(list->slowest_ns) / (1 + age);
        if (worth < least_worth) {
            least = i;
            least_worth = worth;
        }
    }
    if (least < 0) {
        store_relaxed(state->refused_ns[pool], wait_ns);
        store_relaxed(state->refused_ended_ns[pool], ended_ns);
    }
    return least;
}

/* False if another thread is writing it, or has written it since it had this sequence. */
static bool write_slot(struct segment_exemplar *slot, uint32_t sequence,
                       const struct segment_exemplar *wait)
{
    if (sequence % 2 || !__atomic_compare_exchange_n(&slot->sequence, &sequence, sequence + 1,
                                                     false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        return false;
    slot->lock = wait->lock;
    slot->thread = wait->thread;
    slot->stack = wait->stack;
    slot->wait_ns = wait->wait_ns;
    slot->ended_ns = wait->ended_ns;
    memset(slot->labels, 0, sizeof slot->labels);
    memcpy(slot->labels, self.labels.text, self.labels.size);
    memcpy(slot->trace_id, self.labels.trace_id, sizeof self.labels.trace_id);
    __atomic_fetch_add(&slot->sequence, 1, __ATOMIC_RELEASE);
    return true;
}

/* A thread that is writing a wait of the former owner leaves it there, under that lock's name. */
static void take_over(int list, uint16_t class)
{
    if (__atomic_exchange_n(&state->owners[list], 1 + class, __ATOMIC_RELAXED) == 1 + class)
        return;
    struct segment_exemplar *slots = slots_of(list);
    for (struct segment_exemplar *slot = slots; slot < slots + LIST_SLOTS; slot++)
        store_relaxed(slot->wait_ns, 0);
    store_relaxed(state->lists[list].slowest_ns, 0);
}

/* A slot that another thread is writing is passed over. */
static uint64_t length_of(const struct segment_exemplar *slot)
{
    return load_relaxed(slot->sequence) % 2 ? UINT64_MAX : load_relaxed(slot->wait_ns);
}

static struct segment_exemplar *shortest_of(struct segment_exemplar *slots)
{
    struct segment_exemplar *shortest = slots;
    for (struct segment_exemplar *slot = slots; slot < slots + HALF; slot++)
        if (length_of(slot) < length_of(shortest))
            shortest = slot;
    return shortest;
}

static bool is_outdone(const struct segment_exemplar *slot, const struct segment_exemplar *slots,
                       const struct segment_exemplar *newest)
{
    bool outdone = slot->wait_ns <= newest->wait_ns ||
                   elapsed_ns(slot->ended_ns, newest->ended_ns) > RECENT_NS;
    for (int i = 0; i < HALF && !outdone; i++)
        outdone = slots[i].ended_ns > slot->ended_ns && slots[i].wait_ns >= slot->wait_ns;
    return outdone;
}

/* A wait that no later one has outdone is the slowest of some reader's window, so it stays. */
static struct segment_exemplar *least_recent_of(struct segment_exemplar *slots,
                                                const struct segment_exemplar *newest)
{
    struct segment_exemplar *oldest = NULL, *shortest = shortest_of(slots);
    for (struct segment_exemplar *slot = slots; shortest->wait_ns && slot < slots + HALF; slot++)
        if ((!oldest || slot->ended_ns < oldest->ended_ns) && is_outdone(slot, slots, newest))
            oldest = slot;
    return oldest ? oldest : shortest;
}

static void insert(int index, const struct segment_exemplar *wait)
{
    struct list *list = &state->lists[index];
    struct segment_exemplar *slots = slots_of(index);
    /* Waits that one stall caused end together, and are the ones most worth keeping. */
    for (int tries = 0; tries < HALF; tries++) {
        struct segment_exemplar *slot = shortest_of(slots);
        uint32_t sequence = load_published(slot->sequence);
        if (slot != shortest_of(slots))
            continue;
        if (wait->wait_ns <= slot->wait_ns)
            sequence = load_published((slot = least_recent_of(slots + HALF, wait))->sequence);
        if (write_slot(slot, sequence, wait))
            break;
    }
    store_relaxed(class_at(wait->lock)->slow_wait_ns, shortest_of(slots)->wait_ns);
    raise_to(&list->slowest_ns, wait->wait_ns);
    store_relaxed(list->newest_ns, wait->wait_ns);
    store_relaxed(list->newest_ended_ns, wait->ended_ns);
}

static bool is_in_shadow(const struct list *list, uint64_t wait_ns, uint64_t ended_ns)
{
    return wait_ns <= load_relaxed(list->newest_ns) &&
           ended_ns < load_relaxed(list->newest_ended_ns) + SHADOW_NS;
}

static void add_to_list(uint16_t class, uint16_t stack, uint64_t wait_ns, uint64_t ended_ns)
{
    int list = find_list(class);
    bool is_own = list >= 0;
    if (is_own && !exemplar_is_wanted(class, wait_ns) &&
        is_in_shadow(&state->lists[list], wait_ns, ended_ns))
        return;
    if (!is_own && (list = make_list(class)) < 0 &&
        (list = list_to_take_over(class, wait_ns, ended_ns)) < 0) {
        raise_to(&class_at(class)->slow_wait_ns, wait_ns);
        return;
    }
    struct segment_exemplar wait = {.lock = class,
                                    .thread = thread_record(FILL_MOST),
                                    .stack = stack,
                                    .wait_ns = wait_ns,
                                    .ended_ns = ended_ns};
    if (!is_own)
        take_over(list, class);
    insert(list, &wait);
}

bool exemplar_has_place(uint16_t class, uint64_t wait_ns, uint64_t now_ns)
{
    return find_list(class) >= 0 || may_make_list(class) ||
           list_to_take_over(class, wait_ns, elapsed_ns(process->started_ns, now_ns)) >= 0;
}

/* The list comes first, so that a reader who sees a new longest wait finds it listed. */
void exemplar_offer(uint16_t class, uint16_t stack, uint64_t wait_ns, uint64_t now_ns)
{
    uint64_t ended_ns = elapsed_ns(process->started_ns, now_ns);
    add_to_list(class, stack, wait_ns, ended_ns);
    struct segment_lock *lock = &shim.segment->locks[class];
    if (wait_ns > load_relaxed(lock->longest_wait_ns)) {
        store_relaxed(lock->longest_wait_ended_ns, ended_ns);
        raise_to(&lock->longest_wait_ns, wait_ns);
    }
}
