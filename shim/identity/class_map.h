/* Remembers the class of a heap lock, or of a named one, by its address. Any thread may call. */
#ifndef SHIM_IDENTITY_CLASS_MAP_H
#define SHIM_IDENTITY_CLASS_MAP_H

#include <stdbool.h>
#include <stdint.h>

struct known_class {
    uint16_t class; /* 0 if the address is unknown */
    bool is_marked; /* it holds only while the lock still bears the shim's mark */
};

struct known_class class_map_find(const void *lock);

/* When the table is full this takes the place of another lock's entry. */
void class_map_set(const void *lock, struct known_class known);
/* False if another thread has changed the entry since it was `before`. */
bool class_map_replace(const void *lock, struct known_class before, struct known_class known);

void class_map_forget(const void *lock);

/* For eviction: how many places may be in use, the class in one, and forgetting it there. */
uint32_t class_map_places(void);
uint16_t class_map_class_in(uint32_t place);
void class_map_forget_place(uint32_t place, uint16_t class);

#endif
