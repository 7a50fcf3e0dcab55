#include "shim/interpose/wrap_signal.h"

#include "shim/base/definitions.h"
#include "shim/glibc/glibc_condition.h"
#include "shim/interpose/next.h"
#include "shim/sleeps/wake.h"

/* Which word of a condition has its flags and counts its waiters; 0 if that is not known. */
static size_t flags_word;

/* The same, but 0 also if every signal must go to the next definition. */
static size_t waiters_word;

void signals_setup(void)
{
    store_relaxed(flags_word,
                  condition_find_waiters_word(definition_in_glibc("pthread_cond_init")));
    if (shim.speaks_lock_protocol && definition_is_glibcs(next(pthread_cond_signal)) &&
        definition_is_glibcs(next(pthread_cond_broadcast)))
        store_relaxed(waiters_word, flags_word);
}

bool condition_may_be_shared(const pthread_cond_t *condition)
{
    size_t word = load_relaxed(flags_word);
    return word && condition_says_shared(condition, word);
}

typedef int signal_function(void *condition);

static never_inline int signal_attentively(void *condition, uint32_t most, signal_function *real,
                                           uintptr_t site)
{
    const struct word_call word = {condition, site, LOCK_CONDITION,
                                   condition_may_be_shared(condition), .most = most};
    struct release release;
    wake_begin(&release, &word);
    int result = real(condition);
    release_end(&release);
    return result;
}

/* It ends in a jump, since every return that follows a system call is mispredicted. */
static never_inline int signal_slowly(void *condition, uint32_t most, signal_function *real,
                                      uintptr_t site)
{
    bool passes = wake_passes(&(struct word_call){
        condition, site, LOCK_CONDITION, condition_may_be_shared(condition), .most = most});
    return passes ? real(condition) : signal_attentively(condition, most, real, site);
}

always_inline bool has_no_effect(const pthread_cond_t *condition)
{
    size_t word = load_relaxed(waiters_word);
    return likely(word) && likely(!condition_has_waiters(condition, word)) &&
           likely(!wake_is_passing_on(condition));
}

static int real_signal(void *condition)
{
    return next(pthread_cond_signal)(condition);
}

static int real_broadcast(void *condition)
{
    return next(pthread_cond_broadcast)(condition);
}

static int real_c11_signal(void *condition)
{
    return next(cnd_signal)(condition);
}

static int real_c11_broadcast(void *condition)
{
    return next(cnd_broadcast)(condition);
}

exported __attribute__((aligned(64))) int pthread_cond_signal(pthread_cond_t *condition)
{
    return has_no_effect(condition) ? 0 : signal_slowly(condition, 1, real_signal, call_site());
}

exported __attribute__((aligned(64))) int pthread_cond_broadcast(pthread_cond_t *condition)
{
    return has_no_effect(condition)
               ? 0
               : signal_slowly(condition, WAKE_ALL, real_broadcast, call_site());
}

exported int cnd_signal(cnd_t *condition)
{
    return has_no_effect((pthread_cond_t *)condition)
               ? thrd_success
               : signal_slowly(condition, 1, real_c11_signal, call_site());
}

exported int cnd_broadcast(cnd_t *condition)
{
    return has_no_effect((pthread_cond_t *)condition)
               ? thrd_success
               : signal_slowly(condition, WAKE_ALL, real_c11_broadcast, call_site());
}

CONDITION_VERSION(pthread_cond_signal);
CONDITION_VERSION(pthread_cond_broadcast);
