#include "lockprof/profile/frame_kinds.h"

#include "lockprof/base/known_names.h"
#include "lockprof/base/names.h"

#include <glib.h>

bool frame_is_python_work(const struct profile_frame *frame)
{
    return frame->module && (strcmp(frame->module, MODULE_PYTHON_PROGRAM) == 0 ||
                             strcmp(frame->module, MODULE_PYTHON_PACKAGE) == 0);
}

bool frame_is_python(const struct profile_frame *frame)
{
    return frame_is_python_work(frame) ||
           g_str_has_prefix(frame->module ?: "", MODULE_PYTHON_LIBRARY);
}

bool frame_is_plumbing(const struct profile_frame *frame)
{
    if (frame_is_python_work(frame))
        return false;
    return name_is_lock_plumbing(frame->function) ||
           known_name(KNOWN_PYTHON_INSIDES, frame->function, frame->module ?: "");
}
