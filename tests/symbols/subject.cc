#include "tests/symbols/subject.h"
#include "tests/symbols/service.hh"

#include <array>
#include <mutex>
#include <shared_mutex>

#define INLINED inline __attribute__((always_inline))

namespace db
{
struct Empty {
};
struct Counted {
    long count;
};
struct Guarded {
    std::mutex guard;
};
struct Table : Empty, Counted, Guarded {
    static std::recursive_mutex registry;
    std::array<std::array<std::shared_timed_mutex, 2>, 4> stripes;
    std::timed_mutex timed;
};

std::recursive_mutex Table::registry;
Table tables[2];
Service services[3];
std::mutex plain;

template <typename Key> struct Index {
    INLINED void probe(subject *subject, Key)
    {
        KNOW_CALL(subject, 2, "db::Index<int>::probe");
    }
};

namespace
{
std::mutex hidden;

struct Cursor {
    static INLINED void seek(subject *subject)
    {
        Index<int> index;
        KNOW_FRAME(subject, 1, "db::(anonymous namespace)::Cursor::seek"), index.probe(subject, 1);
    }
};

/* Called with a constant, so that gcc makes a clone of it. */
__attribute__((noinline)) void scan(subject *subject, int rounds)
{
    static std::mutex local;
    for (int i = 0; i < rounds; i++)
        KNOW_FRAME(subject, 0, "db::(anonymous namespace)::scan"), Cursor::seek(subject);
    KNOW_LOCK(subject, local, "db::(anonymous namespace)::scan::local",
              "db::(anonymous namespace)::scan::local");
}
} // namespace
} // namespace db

__attribute__((visibility("default"))) void describe(subject *subject)
{
    using namespace db;
    KNOW_CALL(subject, 0, "describe");
    describe_c(subject);
    describe_other_c(subject);
    scan(subject, 1);
    KNOW_LOCK(subject, plain, "db::plain", "db::plain");
    KNOW_LOCK(subject, hidden, "db::(anonymous namespace)::hidden",
              "db::(anonymous namespace)::hidden");
    KNOW_LOCK(subject, Table::registry, "db::Table::registry", "db::Table::registry");
    KNOW_LOCK(subject, tables[1].guard, "db::tables[1].guard", "db::tables");
    KNOW_LOCK(subject, tables[0].timed, "db::tables[0].timed", "db::tables");
    KNOW_LOCK(subject, tables[1].stripes[3][1], "db::tables[1].stripes[3][1]", "db::tables");
    KNOW_LOCK(subject, services[2].state, "db::services[2].state", "db::services");
}
