/* Remembers the class of a heap lock, or of a named one, by its address. Any thread may call. */
#ifndef SHIM_ORIGINS_H
#define SHIM_ORIGINS_H

#include <stdbool.h>
#include <stdint.h>

struct origin {
    uint16_t class; /* 0 if the address is unknown */
    bool is_marked; /* it holds only while the lock still bears the shim's mark */
};

struct origin origin_find(const void *lock);

/* When the table is full this takes the place of another lock's origin. */
void origin_set(const void *lock, struct origin origin);
void origin_forget(const void *lock);

#endif
