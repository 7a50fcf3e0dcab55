#include "shim/unwind/own_stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

enum {
    /* The kernel maps nothing else this close to the main stack, whatever the limit. */
    MAIN_STACK_GAP_BYTES = 128 << 20,
    DESCRIPTOR_SEARCH_BYTES = 2048,
    DESCRIPTOR_TO_TOP_BYTES = 64 << 10
};

/* Weak, so that the shim does not come to depend on the loader by name. */
extern void *__libc_stack_end __attribute__((weak));

static struct range main_stack;

/* Where glibc's thread descriptor has the address of its stack, and then the size; 0 if unknown. */
static size_t block_offset;

/* In the main thread's descriptor, glibc sets the two to null and __libc_stack_end. */
static bool marks_main_thread(uintptr_t block, uintptr_t size)
{
    return block == 0 && size == main_stack.high;
}

/* Any other thread's descriptor lies at the top of its stack. */
static bool ends_with_descriptor(uintptr_t block, uintptr_t size, uintptr_t descriptor)
{
    return block != 0 && block < descriptor && size > descriptor - block &&
           size - (descriptor - block) <= DESCRIPTOR_TO_TOP_BYTES;
}

static size_t find_block_offset(void)
{
    uintptr_t descriptor = (uintptr_t)pthread_self();
    struct range known = pages_around(descriptor, 1);
    uintptr_t previous = 1;
    for (size_t offset = 0; offset < DESCRIPTOR_SEARCH_BYTES; offset += sizeof(uintptr_t)) {
        if (descriptor + offset >= known.high)
            known = readable_pages(descriptor + offset);
        if (known.high == 0)
            break;
        uintptr_t word = load_word(descriptor + offset);
        if (marks_main_thread(previous, word))
            return offset - sizeof(uintptr_t);
        previous = word;
    }
    return 0;
}

void own_stack_init(void)
{
    struct rlimit limit;
    uintptr_t top = getauxval(AT_EXECFN); /* the limit counts arguments and environment too */
    if (!&__libc_stack_end || getrlimit(RLIMIT_STACK, &limit) != 0)
        return;
    main_stack.high = (uintptr_t)__libc_stack_end;
    if (top < main_stack.high)
        top = main_stack.high;
    main_stack.low =
        top - (limit.rlim_cur < MAIN_STACK_GAP_BYTES ? limit.rlim_cur : MAIN_STACK_GAP_BYTES);
    block_offset = find_block_offset();
}

struct range own_stack(void)
{
    if (block_offset == 0)
        return main_stack;
    uintptr_t descriptor = (uintptr_t)pthread_self();
    uintptr_t block = load_word(descriptor + block_offset);
    uintptr_t size = load_word(descriptor + block_offset + sizeof(uintptr_t));
    if (ends_with_descriptor(block, size, descriptor))
        return (struct range){block, descriptor};
    return main_stack;
}
