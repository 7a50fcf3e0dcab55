/* The memory of an interpreter. Nothing in it is trusted, and any address may be unmapped. */
#ifndef SHIM_PYTHON_MEMORY_H
#define SHIM_PYTHON_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct python_memory {
    /* Returns how many bytes it could read, from the first on. */
    size_t (*read)(const void *context, uint64_t address, void *bytes, size_t size);
    const void *context;
    /* The last read, since each costs a system call. */
    uint64_t start;
    size_t size;
    uint8_t bytes[1024];
};

/* Reads afresh, at most what the buffer holds. False unless all of it came. */
static inline bool python_fetch(struct python_memory *memory, uint64_t address, size_t size)
{
    memory->start = address;
    memory->size = address && size <= sizeof memory->bytes
                       ? memory->read(memory->context, address, memory->bytes, size)
                       : 0;
    return memory->size == size;
}

static inline bool python_has(const struct python_memory *memory, uint64_t address, size_t size)
{
    return address >= memory->start && address - memory->start <= memory->size &&
           size <= memory->size - (address - memory->start);
}

/* An integer of up to 8 bytes from the last read; 0 if it lies outside. */
static inline uint64_t python_number(const struct python_memory *memory, uint64_t address,
                                     size_t size)
{
    uint64_t value = 0;
    for (size_t i = python_has(memory, address, size) ? size : 0; i-- > 0;)
        value = value << 8 | memory->bytes[address - memory->start + i];
    return value;
}

static inline uint64_t python_word(const struct python_memory *memory, uint64_t address)
{
    return python_number(memory, address, sizeof(uint64_t));
}

static inline uint64_t python_fetch_word(struct python_memory *memory, uint64_t address)
{
    return python_fetch(memory, address, sizeof(uint64_t)) ? python_word(memory, address) : 0;
}

#endif
