#include "lockprof/report/text_live.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/observation.h"
#include "lockprof/profile/own_code.h"
#include "lockprof/profile/unknown_holders.h"
#include "lockprof/report/callers.h"
#include "lockprof/report/wording.h"

enum {
    LIVE_WAITS_SHOWN = 4,
    STUCK_STACKS_SHOWN = 20,
    LOCK_COLUMNS = 60,
    STACK_INDENT = 6,
};

static void write_stack(const struct page *page, uint32_t stack)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_stack_callers(line, PAGE_COLUMNS - name_width(page->margin) - STACK_INDENT,
                         page->profile, stack);
    if (line->len)
        page_say(page, page->palette->cyan, STACK_INDENT, "%*s%s", STACK_INDENT - 1, "", line->str);
}

/* The sleep of `thread` on something that is not a lock, if it has lasted; or NULL. */
static const struct profile_wait *sleep_of(const struct profile *profile, uint32_t thread)
{
    for (guint i = 0; thread && i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        if (wait->key.thread == thread && wait->span.duration_ns >= STALL_NS &&
            !profile_is_lock(profile, wait->key.lock))
            return wait;
    }
    return NULL;
}

static void write_sleeper(const struct page *page, const struct profile_wait *sleep)
{
    const struct profile *profile = page->profile;
    g_autofree char *thread = thread_text(profile, sleep->key.thread);
    g_autofree char *lock = lock_text(profile, sleep->key.lock, LOCK_COLUMNS);
    g_autofree char *code = frame_text(stack_shown_site(profile, sleep->key.stack), LOCK_COLUMNS);
    page_say(page, "", STACK_INDENT, "  %s has been asleep on the %s %s for %s, in %s", thread,
             lock_kind_name(profile_lock_at(profile, sleep->key.lock)->kind), lock,
             human_duration((double)sleep->span.duration_ns).text, code);
    write_stack(page, sleep->key.stack);
}

/* What the observer saw the owner do, which for a stall is the answer. */
static void write_observed_owner(const struct page *page, const struct profile_wait *wait)
{
    static const char *const doings[THREAD_STATE_COUNT] = {
        [STATE_UNEXPLAINED] = "blocked",
        [STATE_RUNNING] = "running",
        [STATE_RUNNABLE] = "queued for a CPU",
        [STATE_SLEEPING] = "asleep",
        [STATE_IO] = "in I/O",
        [STATE_WAITING] = "waiting",
        [STATE_IDLE] = "waiting for work",
        [STATE_FAULTING] = "in page faults",
        [STATE_THROTTLED] = "throttled by its quota",
    };
    g_autofree char *owner = thread_text(page->profile, wait->owner);
    const char *reason = unknown_holder_reason(page->profile, wait->owner_stack);
    if (reason && wait->owner_state == STATE_UNEXPLAINED) {
        page_say(page, "", STACK_INDENT, "  %s: %s", owner, reason);
        return;
    }
    g_autofree char *code =
        frame_text(stack_shown_site(page->profile, wait->owner_stack), LOCK_COLUMNS);
    page_say(page, "", STACK_INDENT, "  %s is %s, in %s", owner, doings[wait->owner_state], code);
    write_stack(page, wait->owner_stack);
}

/* "", if only a wrapper is known to have taken the lock. */
static char *describe_taking(const struct profile *profile, const struct profile_wait *wait)
{
    const struct profile_frame *site = stack_site(profile, wait->owner_site);
    if (!wait->owner || !frame_is_real_work(site))
        return g_strdup("");
    g_autofree char *code = frame_text(site, LOCK_COLUMNS);
    return g_strconcat(", which took it in ", code, NULL);
}

static void write_live_wait(const struct page *page, const struct live_wait *live)
{
    const struct profile *profile = page->profile;
    const struct profile_wait *wait = live->wait;
    const struct profile_frame *site = stack_shown_site(profile, wait->key.stack);
    g_autofree char *thread = thread_text(profile, wait->key.thread);
    g_autofree char *lock = lock_text(profile, wait->key.lock, LOCK_COLUMNS);
    g_autofree char *owner = wait->owner ? thread_text(profile, wait->owner) : g_strdup("");
    if (site && strcmp(site->function, profile_lock_at(profile, wait->key.lock)->name) == 0)
        site = NULL;
    g_autofree char *taking = describe_taking(profile, wait);
    g_autofree char *code = site ? frame_text(site, LOCK_COLUMNS) : g_strdup("");
    struct human time = human_duration((double)wait->span.duration_ns);
    if (strcmp(lock, NAME_JOIN) == 0)
        page_say(page, "", STACK_INDENT, "  %s has waited %s in %s for %s to end", thread,
                 time.text, code, wait->owner ? owner : "a thread");
    else
        page_say(page, "", STACK_INDENT, "  %s has waited %s for %s%s%s%s%s%s", thread, time.text,
                 lock, site ? " in " : "", code, wait->owner ? ", held by " : "", owner, taking);
    if (live->in_deadlock || wait->is_in_standstill ||
        (wait->key.traits & TRAIT_OBSERVED && wait->span.duration_ns >= STALL_NS))
        write_stack(page, wait->key.stack);
}

static bool is_waiting(const GArray *waits, uint32_t thread)
{
    for (guint i = 0; i < waits->len; i++)
        if (live_wait_at(waits, i)->wait->key.thread == thread)
            return true;
    return false;
}

guint write_live_sleeps(const struct page *page)
{
    g_autoptr(GArray) waits = live_waits_of(page->profile, true);
    g_autoptr(GArray) sleeps = g_array_new(FALSE, FALSE, sizeof(struct live_wait));
    for (guint i = 0; i < waits->len; i++) {
        const struct profile_wait *wait = live_wait_at(waits, i)->wait;
        if (wait->span.duration_ns >= STALL_NS && !profile_is_lock(page->profile, wait->key.lock))
            g_array_append_vals(sleeps, live_wait_at(waits, i), 1);
    }
    if (sleeps->len == 0)
        return 0;
    page_say(page, page->palette->dim, 0, "Still asleep when the profile was taken:");
    guint shown = page_limit(page, sleeps, LIVE_WAITS_SHOWN);
    for (guint i = 0; i < shown; i++)
        write_sleeper(page, live_wait_at(sleeps, i)->wait);
    page_say_omitted(page, sleeps, shown, "sleep");
    return sleeps->len;
}

static bool are_alike(const struct live_wait *a, const struct live_wait *b)
{
    return !b->in_deadlock && a->wait->key.lock == b->wait->key.lock &&
           a->wait->key.stack == b->wait->key.stack && a->wait->owner == b->wait->owner;
}

/* Marks the later waits that are like this one as told, and tells of them in a line. */
static guint write_alike(const struct page *page, const GArray *waits, guint first, bool *is_told)
{
    guint count = 0;
    for (guint i = first + 1; !page->options->top && i < waits->len; i++)
        if (!is_told[i] && are_alike(live_wait_at(waits, first), live_wait_at(waits, i))) {
            is_told[i] = true;
            count++;
        }
    if (count)
        page_say(page, "", STACK_INDENT, "%*s%u more thread%s the same stack", STACK_INDENT - 1, "",
                 count, count == 1 ? " has" : "s have");
    return count;
}

void write_live_waits(const struct page *page)
{
    const GArray *waits = page->findings->waits;
    bool stalled = findings_are_alarming(page->findings);
    if (waits->len && !stalled)
        page_say(page, page->palette->yellow, 2,
                 "%u thread%s still waiting when the profile was taken", waits->len,
                 waits->len == 1 ? " was" : "s were");
    guint room = page_limit(page, waits,
                            page->findings->is_hang ? STUCK_STACKS_SHOWN
                            : stalled               ? LIVE_WAITS_SHOWN
                                                    : 1),
          told = 0;
    g_autofree bool *is_told = scratch_new(bool, waits->len + 1);
    const struct profile_wait *sleep = NULL, *observed = NULL;
    for (guint i = 0; i < waits->len && room > 0; i++) {
        if (is_told[i])
            continue;
        const struct live_wait *live = live_wait_at(waits, i);
        write_live_wait(page, live);
        room--;
        told += 1 + (stalled ? write_alike(page, waits, i, is_told) : 0);
        if (is_waiting(waits, live->wait->owner))
            continue;
        sleep = sleep ?: sleep_of(page->profile, live->wait->owner);
        if (live->wait->owner_stack &&
            !(i == 0 && stalled && holder_is_gone(page->profile, live->wait->owner_stack)))
            observed = observed ?: live->wait;
    }
    if (stalled)
        page_say_omitted(page, waits, told, "wait");
    if (sleep && strcmp(profile_lock_at(page->profile, sleep->key.lock)->name, NAME_JOIN) == 0)
        write_live_wait(page, &(struct live_wait){.wait = sleep});
    else if (sleep)
        write_sleeper(page, sleep);
    else if (observed)
        write_observed_owner(page, observed);
}
