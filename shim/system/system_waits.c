#include "shim/system/system_waits.h"

#include "shim/blame/instances.h"
#include "shim/unwind/readable.h"
#include "shim/waits/release.h"

#include <string.h>

/* Each waiter is listed on the board under this key too. */
#define ANY_LOCK UINT64_C(1)

static wait_key key_of(const struct shared_place *place)
{
    return queue_of_code((uint32_t)(place->key >> 32));
}

bool system_wait_begin(struct system_wait *wait, const struct call *call,
                       const struct shared_place *place, uint64_t earlier_ns)
{
    const struct shared_place *outer = lent_place;
    lent_place = place;
    bool has_begun = wait_begin_again(&wait->wait, call, key_of(place), earlier_ns);
    lent_place = outer;
    if (has_begun)
        wait->as_any = board_wait_begin(ANY_LOCK);
    return has_begun;
}

void system_wait_end(struct system_wait *wait, int result)
{
    if (own_work_goes_on(wait->wait.segment_id)) {
        board_wait_end(&wait->as_any);
        board_take_rest(&wait->as_any);
    }
    wait_end(&wait->wait, result,
             &(struct hold){.key = wait->wait.key, .mode = wait->wait.call->primitive->mode}, NULL);
    if (result == 0 && wait->wait.instance && own_work_goes_on(wait->wait.segment_id)) {
        struct own_work work;
        if (own_work_enter(&work, 0)) {
            instance_record_wake_up(wait->wait.instance);
            own_work_leave(&work, ACCOUNT_CONTENDED);
        }
    }
}

bool system_lock_is_wanted(void)
{
    struct own_work work;
    if (!own_work_may_come() || !own_work_shield(&work))
        return false;
    bool is_wanted = board_open() && board_has_waiters(ANY_LOCK);
    own_work_unshield(&work);
    return is_wanted;
}

void system_release_begin(struct release *release, const struct shared_place *place,
                          enum lock_kind kind)
{
    *release = (struct release){.hold.key = key_of(place)};
    struct own_work work;
    if (!board_has_waiters(place->key) || !own_work_enter(&work, 0))
        return;
    const struct shared_place *outer = lent_place;
    lent_place = place;
    instance_for(key_of(place), kind, USE_CONTENDED, work.began_ns);
    lent_place = outer;
    own_work_leave_quickly(&work, ACCOUNT_CONTENDED);
    release_take_blame(release);
}

bool copy_from_host(void *copy, const void *address, size_t size)
{
    uintptr_t start = (uintptr_t)address, last_word = start + size - sizeof(uintptr_t);
    /* The pages of the stack in which this call began need no asking. */
    if (!range_holds(pages_around((uintptr_t)copy, size), start, size) &&
        !range_holds(readable_pages(start), start, size) &&
        !(range_holds(readable_pages(start), start, 1) &&
          range_holds(readable_pages(last_word), last_word, sizeof last_word)))
        return false;
    memcpy(copy, address, size);
    return true;
}
