#include "shim/identity/stacks.h"

#include "shim/identity/modules.h"
#include "shim/identity/python_stacks.h"

/* The linker marks where the shim's image starts and its code ends. */
extern hidden const char __ehdr_start[], __etext[];

static bool is_own(uintptr_t address)
{
    return address > (uintptr_t)__ehdr_start && address <= (uintptr_t)__etext;
}

/* Two chains, so that each multiplication need not wait for the one before. */
static uint64_t hash_frames(const uintptr_t *frames, size_t depth, bool is_truncated)
{
    uint64_t even = TABLE_STACKS, odd = depth * 2 + is_truncated;
    for (size_t i = 0; i + 1 < depth; i += 2) {
        even = hash_add(even, frames[i]);
        odd = hash_add(odd, frames[i + 1]);
    }
    return hash_add(hash_add(even, depth ? frames[depth - 1] : 0) + TABLE_STACKS, odd);
}

/* Links are read back from the segment, but can only lead to a block that has been given out. */
static void release_blocks(uint32_t block, uint32_t count)
{
    for (; count > 0 && block > 0 && (uint64_t)block + FRAME_BLOCK <= table_extent(TABLE_FRAMES);
         count--) {
        uint32_t next = (uint32_t)shim.segment->frames[block + FRAME_BLOCK - 1];
        table_release(TABLE_FRAMES, block);
        block = next;
    }
}

void stack_clear(uint32_t index)
{
    struct segment_stack stack = shim.segment->stacks[index];
    shim.segment->stacks[index] = (struct segment_stack){0};
    release_blocks(stack.first_frame, stack_room_for(stack.depth) / FRAME_BLOCK);
}

/* Returns the first block, or 0. */
static uint32_t write_frames(const segment_address *frames, size_t depth)
{
    uint32_t first = table_append(TABLE_FRAMES, FRAME_BLOCK, FILL_ALL);
    for (uint32_t block = first, blocks = 1; block; blocks++) {
        segment_address *place = &shim.segment->frames[block];
        size_t count = depth <= FRAME_BLOCK ? depth : FRAME_BLOCK - 1;
        for (size_t i = 0; i < count; i++)
            place[i] = *frames++;
        if ((depth -= count) == 0)
            return first;
        block = table_append(TABLE_FRAMES, FRAME_BLOCK, FILL_ALL);
        place[count] = FRAME_LINK | block;
        if (!block)
            release_blocks(first, blocks);
    }
    return 0;
}

uint16_t stack_intern(const segment_address *frames, size_t depth, bool is_truncated,
                      enum fill fill)
{
    uint64_t key = hash_frames(frames, depth, is_truncated);
    uint32_t index = index_find(key);
    if (index)
        return (uint16_t)index;

    if (!table_has_room(TABLE_FRAMES, stack_room_for((uint32_t)depth), fill) ||
        !(index = table_append(TABLE_STACKS, 1, fill)))
        return 0;
    uint32_t first_frame = write_frames(frames, depth);
    if (!first_frame) {
        table_release(TABLE_STACKS, index);
        return 0;
    }
    struct segment_stack *stack = &shim.segment->stacks[index];
    stack->first_frame = first_frame;
    stack->depth = (uint16_t)depth;
    stack->truncated = is_truncated;
    publish(stack->ready, 1);
    index_add(TABLE_STACKS, key, index);
    return (uint16_t)index;
}

static uint16_t intern_walked(uintptr_t *frames, size_t depth, bool is_truncated, enum fill fill)
{
    /* A return address may be the first byte past its module. */
    for (size_t i = 0; i < depth && !frame_address_is_python(frames[i]); i++)
        frames[i] = module_address(frames[i] - 1) + 1;
    return stack_intern(frames, depth, is_truncated, fill);
}

size_t stack_walk(uintptr_t *frames, uint32_t max_frames, bool *is_truncated)
{
    size_t walked = unwind_stack(&self.unwind, frames, max_frames + STACK_OWN_FRAMES, is_truncated);
    /* The command may find generated code in the process's perf map. */
    walked += walked < max_frames + STACK_OWN_FRAMES && frames[walked] != 0;

    size_t depth = 0;
    for (size_t i = 0; i < walked; i++)
        if (!is_own(frames[i]))
            frames[depth++] = frames[i];
    if (depth > max_frames) {
        depth = max_frames;
        *is_truncated = true;
    }
    return depth;
}

static uint16_t capture(uint32_t max_frames, uint32_t python_frames, enum fill fill)
{
    if (max_frames > SEGMENT_MAX_FRAMES - python_frames)
        max_frames = SEGMENT_MAX_FRAMES - python_frames;
    uintptr_t frames[max_frames + python_frames + STACK_OWN_FRAMES];
    bool is_truncated = false;
    size_t depth = stack_walk(frames, max_frames, &is_truncated);
    depth += python_stack(frames + depth, python_frames);
    uint64_t key = hash_frames(frames, depth, is_truncated);
    uint16_t index = cache_find(key);
    if (!index && (index = intern_walked(frames, depth, is_truncated, fill)))
        cache_remember(key, index);
    return index;
}

uint16_t stack_capture(uint32_t max_frames, enum fill fill)
{
    return capture(max_frames, 0, fill);
}

uint16_t stack_capture_with_python(uint32_t max_frames, enum fill fill)
{
    uint32_t most = max_frames < SEGMENT_MAX_FRAMES / 2 ? max_frames : SEGMENT_MAX_FRAMES / 2;
    return capture(max_frames, python_is_here ? most : 0, fill);
}
