#include "lockprof/diff/result.h"

#include "lockprof/base/text.h"
#include "lockprof/profile/order.h"

#include <math.h>

static void lock_clear(void *data)
{
    struct diff_lock *lock = data;
    for (int role = 0; role < ROLE_COUNT; role++)
        g_array_unref(lock->stacks[role]);
}

static GArray *new_locks(void)
{
    GArray *locks = g_array_new(FALSE, FALSE, sizeof(struct diff_lock));
    g_array_set_clear_func(locks, lock_clear);
    return locks;
}

struct diff *diff_new(void)
{
    struct diff *diff = g_new0(struct diff, 1);
    diff->locks = new_locks();
    diff->other_waits = new_locks();
    diff->notes = g_ptr_array_new();
    diff->strings = g_string_chunk_new(1024);
    return diff;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    g_array_unref(diff->locks);
    g_array_unref(diff->other_waits);
    g_ptr_array_unref(diff->notes);
    g_string_chunk_free(diff->strings);
    g_free(diff);
}

const char *diff_string(struct diff *diff, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *clean = text_clean(raw);
    return g_string_chunk_insert_const(diff->strings, clean);
}

/* Equal strings of a diff are one pointer, so each note stands once. */
void diff_add_note(struct diff *diff, const char *note)
{
    const char *kept = diff_string(diff, "%s", note);
    if (!g_ptr_array_find(diff->notes, kept, NULL))
        g_ptr_array_add(diff->notes, (void *)kept);
}

struct diff_stack diff_stack_as_judged(const struct diff_lock *lock, const struct diff_stack *stack)
{
    struct diff_stack scaled = *stack;
    for (int side = 0; side < SIDE_COUNT; side++)
        if (lock->wait.rate[side] > 0)
            scaled.rate[side] *= lock->judged.rate[side] / lock->wait.rate[side];
    return scaled;
}

int diff_order_explaining(const struct diff_lock *lock, const struct diff_stack *a,
                          const struct diff_stack *b)
{
    int order = ORDER_OF(a->rate[AFTER] - a->rate[BEFORE], b->rate[AFTER] - b->rate[BEFORE]);
    return lock->hangs || lock->judged.change_pct >= 0 ? -order : order;
}

double diff_impact_pct(const struct diff_lock *lock, double change_pct)
{
    if (lock->judged.rate[BEFORE] <= 0 || lock->judged.rate[AFTER] <= 0)
        return lock->share_pct;
    return lock->share_pct * fabs(change_pct) / 100;
}
