#include "tests/symbols/service.hh"

namespace decoy
{
struct Service {
    pthread_mutex_t wrong[2];
} service;
} // namespace decoy

void db::Service::serve()
{
}
