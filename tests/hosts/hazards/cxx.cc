// C++ hosts: unwinding through destructors, and the standard library's locks.
#include "hazard.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

namespace
{

struct contends_when_destroyed {
    ~contends_when_destroyed()
    {
        contend(&witness);
        say("destructor ran");
    }
};

std::mutex standard_mutex;

void exit_thread_with_destructors()
{
    contends_when_destroyed local;
    std::lock_guard<std::mutex> guard(standard_mutex);
    pthread_exit(nullptr);
}

void touch_thread_local()
{
    thread_local contends_when_destroyed value;
}

void sleep_with_cancellation_pending()
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    contends_when_destroyed local;
    std::lock_guard<std::mutex> guard(standard_mutex);
    pthread_cancel(pthread_self());
    pthread_cond_wait(&condition, standard_mutex.native_handle());
}

} // namespace

SCENARIO(thread_exit_runs_destructors)
{
    start_rival();
    in_thread(exit_thread_with_destructors);
    SHOW(standard_mutex.try_lock());
}

SCENARIO(cancellation_runs_destructors)
{
    start_rival();
    in_thread(sleep_with_cancellation_pending);
    SHOW(standard_mutex.try_lock());
}

SCENARIO(in_thread_local_destructor)
{
    start_rival();
    in_thread(touch_thread_local);
}

SCENARIO(during_exception)
{
    start_rival();
    try {
        contends_when_destroyed local;
        throw std::runtime_error("thrown and caught");
    } catch (const std::runtime_error &error) {
        say("%s", error.what());
    }
}

SCENARIO(standard_library_locks)
{
    static std::timed_mutex timed;
    static std::shared_timed_mutex shared;
    const std::chrono::milliseconds briefly(1);
    bear_witness();
    std::scoped_lock both(timed, shared);
    in_thread([] {
        SHOW(timed.try_lock_for(std::chrono::milliseconds(1)));
        SHOW(shared.try_lock_shared_for(std::chrono::milliseconds(1)));
    });
    std::condition_variable condition;
    std::unique_lock<std::mutex> guard(standard_mutex);
    SHOW(condition.wait_for(guard, briefly, [] { return false; }));
}
