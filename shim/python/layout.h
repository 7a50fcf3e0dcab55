/* Where one build of CPython keeps what a walk of its frames needs. */
#ifndef SHIM_PYTHON_LAYOUT_H
#define SHIM_PYTHON_LAYOUT_H

#include "shim/python/memory.h"

/* In bytes, from the start of the structure that each name begins with. */
struct python_offsets {
    uint16_t runtime_interpreters, interpreter_next, interpreter_threads;
    uint16_t thread_next, thread_frame, thread_id;
    uint16_t frame_previous, frame_code, frame_position, frame_owner;
    uint16_t code_file, code_name, code_lines, code_first_line, code_instructions;
    uint16_t object_type, bytes_size, bytes_data, text_state, text_length, text_data;
    uint16_t frame_copy, code_copies; /* of bytecode, one for each thread; 0 if there are none */
};

struct python_layout {
    unsigned minor; /* of the version */
    bool is_free_threaded;
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    struct python_offsets at;
};

enum python_presence {
    PYTHON_ABSENT,
    PYTHON_UNKNOWN,
    PYTHON_KNOWN
};

/* `symbol` gives the address of what the interpreter exports, or 0, in the memory's context. */
enum python_presence python_find_layout(struct python_layout *layout, struct python_memory *memory,
                                        uint64_t (*symbol)(const void *context, const char *name));

#endif
