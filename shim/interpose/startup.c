#include "shim/interpose/startup.h"

#include "shim/base/definitions.h"
#include "shim/base/kernel_calls.h"
#include "shim/base/text.h"
#include "shim/base/valgrind.h"
#include "shim/blame/instances.h"
#include "shim/contract/settings_reader.h"
#include "shim/eviction/eviction.h"
#include "shim/identity/modules.h"
#include "shim/identity/python_stacks.h"
#include "shim/identity/thread_names.h"
#include "shim/interpose/next.h"
#include "shim/interpose/self_check.h"
#include "shim/interpose/wrap_signal.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/tuning.h"
#include "shim/runtime/warn.h"
#include "shim/unwind/find_module.h"
#include "shim/upkeep/own_work.h"
#include "shim/upkeep/segment_life.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

static uint32_t start_claim;

static void complain(void *context, const char *message)
{
    (void)context;
    warn_host((const char *[]){message, "; ignoring it", NULL});
}

static uint64_t parse_token(const char *text)
{
    uint64_t token = 0;
    for (; text && *text; text++)
        token =
            token << 4 | (uint64_t)((*text <= '9' ? *text - '0' : (*text | 32) - 'a' + 10) & 15);
    return token;
}

static void read_settings(void)
{
    /* Whoever starts a privileged program must not choose what it reads and writes. */
    if (getauxval(AT_SECURE)) {
        settings_defaults(&shim.settings);
        return;
    }
    settings_load(&shim.settings, NULL, complain, NULL);
    shim.run_token = parse_token(getenv(RUN_TOKEN_VARIABLE));
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    thread_reset();
    kernel_calls_after_fork();
    find_module_after_fork();
    segment_leave_parents();
    errno = saved_errno;
}

static int start(void)
{
    read_settings();
    clock_begin_setup(shim.settings.clock);
    shim.speaks_lock_protocol = shim.settings.fast_path && self_check_passes();
    shim.lone_thread_skips_atomics = glibc_minor_version() >= 34;
    shim.may_try_rwlocks = glibc_minor_version() >= 30;
    shim.makes_bare_calls = definition_is_glibcs(next(syscall));
    signals_setup();
    eviction_visit_classes_in_use = instances_visit_classes;
    budget_measure_fast_path_ns = self_check_fast_path_ns;
    const void *random_bytes = (const void *)getauxval(AT_RANDOM);
    /* Those bytes also make the stack guard, so only some of them, hashed, go into a file name. */
    shim.random_seed = random_bytes ? (uint32_t)hash_bytes(0, random_bytes, 16) : 0;
    modules_setup();
    unwind_init();
    python_setup();
    clock_end_setup();

    int status = segment_reserve();
    if (status < 0)
        return status;
    __register_atfork(NULL, NULL, after_fork_in_child, NULL);
    return segment_make();
}

static const char *find_obstacle(void)
{
    if (!runs_on_glibc())
        return has_glibc_loader() ? "the C library is older than glibc 2.28"
                                  : "the C library is not glibc";
    return runs_under_thread_checker() ? "valgrind is checking threads" : NULL;
}

static void start_or_say_why(void)
{
    const char *const outcome = "; this process is not profiled";
    next_resolve();
    const char *obstacle = find_obstacle();
    shim.only_passes_on = obstacle != NULL;
    int status = obstacle ? 0 : start();
    if (obstacle)
        warn_host((const char *[]){obstacle, outcome, NULL});
    else if (status < 0)
        warn_host((const char *[]){"cannot make a segment in ", shim.settings.runtime_dir, ": ",
                                   error_text(-status), outcome, NULL});
}

void shim_start(void)
{
    struct own_work work;
    if (!own_work_shield(&work))
        return;
    if (try_claim(&start_claim))
        start_or_say_why();
    own_work_unshield(&work);
}

/* AddressSanitizer ends a host in which it is not loaded first, lest its malloc be bypassed. */
exported const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

static void note_command(int argc, char **argv)
{
    size_t length = 0;
    for (int i = 0; i < argc && argv[i] && length + sizeof " ..." < sizeof shim.command; i++) {
        if (i > 0)
            shim.command[length++] = ' ';
        length += text_copy(shim.command + length, sizeof shim.command - length, argv[i]);
    }
}

__attribute__((constructor)) static void construct(int argc, char **argv)
{
    /* Only glibc passes arguments to a constructor. */
    if (runs_on_glibc())
        note_command(argc, argv);
    if (process_phase() == PHASE_ACTIVE)
        memcpy(shim.segment->header.command, shim.command, sizeof shim.command);
    shim_start();
}

/* Nothing depends on this running, and other threads go on using the shim after it. */
__attribute__((destructor)) static void destruct(void)
{
    struct own_work work;
    if (!own_work_enter_if_active(&work))
        return;
    if (!segment_remove_if_unused())
        budget_close(work.began_ns);
    own_work_leave_quickly(&work, ACCOUNT_UNCONTENDED);
}

void shim_make_segment_now(void)
{
    shim_start();
    own_work_set_up();
}

static void prepare_for_confinement(void)
{
    thread_record(FILL_MOST);
    tables_confine();
    clock_confine();
    if (!clock_is_fit() && try_claim(&process->steering_claim)) {
        tuning_apply();
        end_claim(&process->steering_claim);
    }
}

void shim_confine(enum kernel_calls state)
{
    shim_start();
    if (segment_is_of_vfork_parent())
        return;
    struct own_work work;
    if (kernel_calls_state() == KERNEL_CALLS_ALLOWED && own_work_enter(&work, 0)) {
        prepare_for_confinement();
        own_work_leave_quickly(&work, ACCOUNT_UNCONTENDED);
    }
    kernel_calls_restrict(state);
    if (process_phase() == PHASE_ACTIVE)
        process_flag(state == KERNEL_CALLS_FORBIDDEN ? SEGMENT_CONFINED : SEGMENT_HELD_BACK);
}

void shim_stop(void)
{
    shim_confine(KERNEL_CALLS_FORBIDDEN);
    if (process_phase() == PHASE_ACTIVE)
        process_flag(SEGMENT_STOPPED);
    if (load_published(process))
        publish(process->phase, PHASE_OFF);
}
