// The C++ library's locks, which reach glibc through its own wrappers and are never initialised.
#include "truth.h"

#include <lockprof/labels.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <thread>

namespace store
{

struct Shard {
    long hits;
    std::mutex mutex;
};

struct Cache {
    std::array<Shard, 8> shards;
    std::shared_mutex index;
    std::timed_mutex journal;
} cache;

template <typename Guard, typename Mutex> FRAME void compact(Mutex &mutex, std::atomic<int> &step)
{
    {
        Guard guard(mutex);
        AWAIT_WAITER(&mutex, step = 1);
        sleep_ns(20 * MS);
    }
    step = 2;
}

template <typename Mutex, typename Take, typename Release>
FRAME void contest(const char *name, Mutex &mutex, Take take, Release release)
{
    std::atomic<int> step{0};
    std::thread holder([&] { compact<std::lock_guard<Mutex>>(mutex, step); });
    while (step != 1)
        sleep_ns(100 * US);
    tally waited = {};
    TALLIED(&waited, take(), (void)0, release());
    holder.join();
    truth_print(name, &waited);
}

FRAME void run_members(int64_t)
{
    contest(
        "store::cache.shards[3].mutex", cache.shards[3].mutex, [] { cache.shards[3].mutex.lock(); },
        [] { cache.shards[3].mutex.unlock(); });
    contest(
        "store::cache.index", cache.index, [] { cache.index.lock_shared(); },
        [] { cache.index.unlock_shared(); });
    contest(
        "store::cache.journal", cache.journal,
        [] { (void)cache.journal.try_lock_for(std::chrono::minutes(1)); },
        [] { cache.journal.unlock(); });
}

template <typename Mutex> FRAME void open_session(Mutex &mutex)
{
    std::lock_guard<Mutex> guard(mutex);
}

template <typename Mutex> void wait_in(void (*take)(Mutex &), Mutex &mutex)
{
    std::thread waiter;
    mutex.lock();
    AWAIT_WAITER(&mutex, waiter = std::thread(take, std::ref(mutex)));
    sleep_ns(MS);
    mutex.unlock();
    waiter.join();
}

template <typename Mutex> FRAME void open_cursor(Mutex &mutex)
{
    std::lock_guard<Mutex> guard(mutex);
    KEEP_FRAME();
}

template <typename Mutex> void reuse_one_address()
{
    void *place = ::operator new(sizeof(Mutex));
    for (int i = 0; i < 5; i++) {
        Mutex *mutex = new (place) Mutex();
        wait_in(i < 2 ? open_session<Mutex> : open_cursor<Mutex>, *mutex);
        mutex->~Mutex();
    }
    ::operator delete(place);
}

void run_reuse(int64_t)
{
    reuse_one_address<std::mutex>();
    reuse_one_address<std::shared_mutex>();
}

void run_named(int64_t)
{
    static std::mutex mutex;
    lockprof_name_lock(&mutex, "session table");
    contest(
        "session table", mutex, [] { mutex.lock(); }, [] { mutex.unlock(); });
}

} // namespace store

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"members", store::run_members},
                                         {"reuse", store::run_reuse},
                                         {"named", store::run_named},
                                         {nullptr, nullptr}};
    return run_scenario(scenarios, argc, argv);
}
