/* Compilers describe such a class only in the unit that has its first virtual method. */
#ifndef TESTS_SYMBOLS_SERVICE_HH
#define TESTS_SYMBOLS_SERVICE_HH

#include <pthread.h>

namespace db
{
struct Service {
    virtual void serve();
    pthread_mutex_t state;
};
} // namespace db

#endif
