#include "shim/locks/lifetime.h"

#include "shim/blame/instances.h"
#include "shim/identity/classes.h"
#include "shim/unwind/find_module.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/holds.h"

static void forget_instance(const void *lock)
{
    hold_drop_if_stale(lock);
    struct instance *instance = instance_find(key_of_lock(lock));
    struct own_work work;
    if (instance && load_relaxed(instance->class) && own_work_enter(&work, 0)) {
        instance_forget(key_of_lock(lock));
        own_work_leave(&work, ACCOUNT_CONTENDED);
    }
}

__thread struct last_birth last_birth __attribute__((tls_model("initial-exec")));

/* A child that only sets its locks up needs no segment yet, so this does not make one. */
static never_inline uint16_t walk_for_birthplace(struct registers caller)
{
    struct own_work work;
    bool is_charged = own_work_enter_if_active(&work);
    if (!is_charged && !own_work_shield(&work))
        return 0;
    uint16_t place = births_find_place();
    births_remember(callers_key(&self.unwind, caller, &last_birth.callers), place);
    if (is_charged)
        own_work_leave(&work, ACCOUNT_UNCONTENDED);
    else
        own_work_unshield(&work);
    return place;
}

static uint16_t find_birthplace(struct registers caller)
{
    if (last_birth_is_alike(caller))
        return last_birth.place;
    uint16_t place;
    last_birth.unloads = load_relaxed(shim.unloads);
    if (!births_recall(callers_key(&self.unwind, caller, &last_birth.callers), &place))
        place = walk_for_birthplace(caller);
    last_birth.place = place;
    if (!place)
        last_birth.callers.pc = 0;
    return place;
}

static bool is_global(const void *lock)
{
    struct dl_find_object module;
    return !memory_is_known_private(lock) && find_module((uintptr_t)lock, &module);
}

void lock_initialised_slowly(const void *lock, enum lock_kind kind, uintptr_t pc, uintptr_t sp,
                             uintptr_t fp)
{
    if (!own_work_may_come())
        return;
    if (is_global(lock)) {
        forget_instance(lock);
        return;
    }
    uint16_t place = find_birthplace((struct registers){.pc = pc, .sp = sp, .fp = fp});
    if (last_birth.callers.pc && note_birth_quickly(lock, kind, place))
        return;
    forget_instance(lock);
    class_map_forget(lock);
    births_note(lock, kind, place);
}

void lock_named(const void *lock, const char *name)
{
    struct own_work work;
    if (!own_work_enter(&work, 0))
        return;
    class_assign_name(lock, name);
    instance_forget(key_of_lock(lock));
    own_work_leave(&work, ACCOUNT_UNCONTENDED);
}

void lock_destroyed_slowly(const void *lock)
{
    if (!own_work_may_come())
        return;
    address_map_forget(&births->map, lock);
    forget_instance(lock);
    class_map_forget(lock);
}
