#include "shim/python/frames.h"

enum {
    MOST_THREADS = 16384, /* a list that changes under a reader may run in a circle */
    THREAD_BYTES = 320,
    FRAME_BYTES = 128,
    CODE_BYTES = 256,
    PAGE_BYTES = 4096,
    OWNED_BY_C = 3, /* and above */
};

bool python_next_thread(const struct python_layout *layout, struct python_memory *memory,
                        struct python_thread *thread)
{
    const struct python_offsets *at = &layout->at;
    while (thread->visited++ < MOST_THREADS) {
        if (python_fetch(memory, thread->next, THREAD_BYTES)) {
            thread->state = thread->next;
            thread->next = python_word(memory, thread->state + at->thread_next);
            thread->id = python_word(memory, thread->state + at->thread_id);
            return true;
        }
        thread->interpreter = python_fetch_word(
            memory, thread->interpreter ? thread->interpreter + at->interpreter_next
                                        : layout->runtime + at->runtime_interpreters);
        if (!thread->interpreter)
            break;
        thread->next = python_fetch_word(memory, thread->interpreter + at->interpreter_threads);
    }
    return false;
}

/* From 3.11 on, a frame's callers mostly lie just below it. */
static bool fetch_frame(struct python_memory *memory, uint64_t frame)
{
    uint64_t below = frame % PAGE_BYTES, room = sizeof memory->bytes - FRAME_BYTES;
    below = below < room ? below : room;
    if (!python_has(memory, frame, FRAME_BYTES))
        python_fetch(memory, frame - below, below + FRAME_BYTES);
    /* The last frame of a mapping may be shorter. */
    return frame % sizeof(uint64_t) == 0 && python_has(memory, frame, FRAME_BYTES / 2);
}

static struct python_frame frame_at(const struct python_layout *layout,
                                    const struct python_memory *memory, uint64_t frame)
{
    const struct python_offsets *at = &layout->at;
    const uint64_t tag_bits = 3;
    return (struct python_frame){
        python_word(memory, frame + at->frame_code) & ~tag_bits,
        python_number(memory, frame + at->frame_position, layout->minor < 11 ? 4 : 8),
        at->code_copies ? (uint32_t)python_number(memory, frame + at->frame_copy, 4) : 0,
        layout->minor < 11 ||
            (layout->minor == 11 && python_number(memory, frame + at->frame_owner, 1))};
}

int python_walk(const struct python_layout *layout, struct python_memory *memory, uint64_t state,
                uint64_t id, struct python_frame *frames, int most, bool *is_cut)
{
    const struct python_offsets *at = &layout->at;
    if (!python_fetch(memory, state, THREAD_BYTES) ||
        python_word(memory, state + at->thread_id) != id)
        return PYTHON_NOT_ITS_STATE;
    uint64_t frame = python_word(memory, state + at->thread_frame);
    /* These two point to a record on the C stack, which points to the frame. */
    if (frame && (layout->minor == 11 || layout->minor == 12))
        frame = python_fetch_word(memory, frame + (layout->minor == 11 ? sizeof(uint64_t) : 0));
    int count = 0;
    for (int steps = 0; frame && steps <= 2 * most && fetch_frame(memory, frame); steps++) {
        bool marks_entry =
            layout->minor >= 12 && python_number(memory, frame + at->frame_owner, 1) >= OWNED_BY_C;
        if (marks_entry && count)
            frames[count - 1].is_entry = true;
        if (!marks_entry && count == most)
            break;
        if (!marks_entry)
            frames[count++] = frame_at(layout, memory, frame);
        frame = python_word(memory, frame + at->frame_previous);
    }
    *is_cut = frame != 0;
    return count;
}

bool python_place_of(const struct python_layout *layout, struct python_memory *memory,
                     const struct python_frame *frame, struct python_place *place)
{
    const struct python_offsets *at = &layout->at;
    uint64_t code = frame->code, start = code + at->code_instructions;
    python_fetch(memory, code, CODE_BYTES);
    if (python_word(memory, code + at->object_type) != layout->code_type)
        return false;
    *place = (struct python_place){
        python_word(memory, code + at->code_name), python_word(memory, code + at->code_file),
        python_word(memory, code + at->code_lines),
        .first_line = (int32_t)python_number(memory, code + at->code_first_line, 4)};
    /* The list of copies begins with its length. */
    if (frame->copy)
        start = python_fetch_word(memory, python_word(memory, code + at->code_copies) +
                                              sizeof(uint64_t) * (1 + (uint64_t)frame->copy));
    int64_t instruction = layout->minor >= 11   ? (int64_t)(frame->position - start) / 2
                          : layout->minor == 10 ? (int32_t)frame->position
                                                : (int32_t)frame->position / 2;
    place->instruction = (int32_t)instruction;
    return instruction >= -1 && instruction <= INT32_MAX;
}
