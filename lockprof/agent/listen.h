/* The agent's listening socket. */
#ifndef LOCKPROF_AGENT_LISTEN_H
#define LOCKPROF_AGENT_LISTEN_H

#include "lockprof/base/error.h"

/*
 * `address` is HOST:PORT or [IPV6]:PORT; PORT or :PORT is on loopback. Returns a descriptor and
 * sets `*bound` to the address with its real port, to free with g_free; or returns -1.
 */
int listen_at(const char *address, char **bound, GError **error);

#endif
