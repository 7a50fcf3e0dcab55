/* Turns a place in Python code into its function, file and line. */
#ifndef SHIM_PYTHON_NAMES_H
#define SHIM_PYTHON_NAMES_H

#include "shim/contract/segment_records.h"
#include "shim/python/frames.h"

/* Fills in all but `ready`. False if any of it makes no sense. */
bool python_name_place(const struct python_layout *layout, struct python_memory *memory,
                       const struct python_place *place, struct segment_code *named);

#endif
