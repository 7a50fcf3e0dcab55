#include "lockprof/profile/own_code.h"

#include "lockprof/base/known_names.h"
#include "lockprof/profile/describe.h"

bool frame_is_unnamed(const struct profile_frame *frame)
{
    if (frame->line > 0)
        return false;
    size_t length = strlen(frame->module);
    return length && strncmp(frame->function, frame->module, length) == 0 &&
           g_str_has_prefix(frame->function + length, "+0x");
}

bool frame_is_in_library(const struct profile_frame *frame)
{
    return g_str_has_suffix(frame->module, ".so") || strstr(frame->module, ".so.") ||
           strcmp(frame->module, MODULE_PYTHON_PACKAGE) == 0;
}

uint32_t stack_shown_depth(const struct profile *profile, uint32_t stack)
{
    const uint32_t *frames = profile_stack_at(profile, stack)->frames;
    uint32_t site_depth = stack_site_depth(profile, stack), program_depth = 0;
    const struct profile_frame *site = stack_frame_at(profile, stack, site_depth);
    if (!site || !frame_is_unnamed(site))
        return site_depth;
    for (uint32_t depth = site_depth; depth > 0; depth--) {
        const struct profile_frame *frame = profile_frame_at(profile, frames[depth - 1]);
        bool in_library = frame_is_in_library(frame);
        /* A library that calls back into a stripped program is further from the truth. */
        if (frame_is_marker(frame) || (program_depth && in_library))
            break;
        if (!in_library && !program_depth)
            program_depth = depth;
        if (!frame_is_unnamed(frame) && !profile_frame_is_plumbing(profile, frames[depth - 1]) &&
            (frame->module == site->module || !known_name(KNOWN_RUNTIME_MODULE, "", frame->module)))
            return depth;
    }
    return frame_is_in_library(site) && program_depth ? program_depth : site_depth;
}

const struct profile_frame *stack_shown_site(const struct profile *profile, uint32_t stack)
{
    return stack_frame_at(profile, stack, stack_shown_depth(profile, stack));
}

const struct profile_frame *stack_program_frame(const struct profile *profile, uint32_t stack)
{
    const uint32_t *frames = profile_stack_at(profile, stack)->frames;
    for (uint32_t depth = stack_site_depth(profile, stack); depth > 0; depth--) {
        const struct profile_frame *frame = profile_frame_at(profile, frames[depth - 1]);
        /* Templates of the standard library are compiled into the program. */
        if (frame->module[0] && !frame_is_in_library(frame) && !frame_is_unnamed(frame) &&
            !profile_frame_is_plumbing(profile, frames[depth - 1]) &&
            !g_str_has_prefix(frame->function, "std::") && strcmp(frame->function, "_start") != 0)
            return frame;
    }
    return NULL;
}
