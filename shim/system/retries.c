#include "shim/system/retries.h"

#include "shim/runtime/clock.h"
#include "shim/system/lock_places.h"
#include "shim/system/sqlite.h"
#include "shim/upkeep/own_work.h"

#include <errno.h>

/* A thread that takes longer between an attempt and a sleep, or sleeps longer, has moved on. */
#define LONGEST_GAP_NS 20000000
#define LONGEST_SLEEP_NS 1000000000

__thread struct retry retry __attribute__((tls_model("initial-exec")));

static const struct primitive retried = {LOCK_FILE, MODE_EXCLUSIVE, .timed_out = ETIMEDOUT};

static const struct timespec some_deadline;

static bool goes_on(int fd, uint64_t now_ns)
{
    return retry.last_ns && retry.fd == fd && elapsed_ns(retry.last_ns, now_ns) < LONGEST_GAP_NS;
}

void retry_note_refusal(int fd, bool is_flock)
{
    if (!own_work_set_up())
        return;
    uint64_t now_ns = clock_now_ns();
    /* Some open the file anew for each attempt. */
    retry =
        (struct retry){now_ns, goes_on(retry.fd, now_ns) ? retry.waited_ns : 0, fd, is_flock, true};
}

void retry_note_success(int fd, uintptr_t site)
{
    struct shared_place place;
    struct system_wait wait;
    struct call call = {&retried, .site = site};
    if (retry.waited_ns && own_work_is_at_hand() && goes_on(retry.fd, clock_now_ns()) &&
        place_of_file(fd, retry.is_flock, &place) &&
        system_wait_begin(&wait, &call, &place, retry.waited_ns))
        system_wait_end(&wait, 0);
    retry = (struct retry){0};
}

bool retry_sleep_begin(struct retry_sleep *sleep, uint64_t length_ns, uintptr_t site)
{
    if (!own_work_set_up())
        return false;
    sleep->began_ns = clock_now_ns();
    bool is_in_loop = goes_on(retry.fd, sleep->began_ns);
    int fd = is_in_loop && retry.awaits_sleep ? retry.fd : -1;
    if (fd < 0 && sqlite_is_busy_handler(site, length_ns))
        fd = sqlite_database_in_use(is_in_loop ? retry.fd : -1);
    struct shared_place place;
    bool is_flock = is_in_loop && retry.awaits_sleep && retry.is_flock;
    retry = (struct retry){0, is_in_loop ? retry.waited_ns : 0, fd, is_flock, false};
    sleep->call = (struct call){&retried, .site = site, .deadline = &some_deadline};
    return length_ns <= LONGEST_SLEEP_NS && place_of_file(fd, is_flock, &place) &&
           system_wait_begin(&sleep->wait, &sleep->call, &place, retry.waited_ns);
}

void retry_sleep_end(void *ended)
{
    struct retry_sleep *sleep = ended;
    system_wait_end(&sleep->wait, ETIMEDOUT);
    if (!own_work_is_at_hand())
        return;
    retry.last_ns = clock_now_ns();
    retry.waited_ns += elapsed_ns(sleep->began_ns, retry.last_ns);
}
