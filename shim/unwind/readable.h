/* Tells which memory can be read. Every read of a stack or a table is checked against a range. */
#ifndef SHIM_UNWIND_READABLE_H
#define SHIM_UNWIND_READABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SMALLEST_PAGE_BYTES = 4096
};

/* A stack is full of a sanitizer's red zones, and a wrong rule may point at one. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

struct range {
    uintptr_t low;
    uintptr_t high;
};

static inline bool range_holds(struct range range, uintptr_t address, size_t size)
{
    return address >= range.low && address < range.high && size <= range.high - address;
}

static inline struct range pages_around(uintptr_t address, size_t size)
{
    uintptr_t mask = SMALLEST_PAGE_BYTES - 1;
    return (struct range){address & ~mask, ((address + size - 1) | mask) + 1};
}

UNSANITIZED static inline uintptr_t load_word(uintptr_t address)
{
    typedef uintptr_t __attribute__((aligned(1), may_alias)) any_word;
    return *(const any_word *)address;
}

void readable_init(void);

/* Whether the kernel gave true answers at start-up. */
bool readable_can_ask(void);

/*
 * Asks the kernel about the word at `address`: gives its pages, or an empty range. The answer must
 * not outlive the walk, since a coroutine's stack may be unmapped at any time after it.
 */
struct range readable_pages(uintptr_t address);

#endif
