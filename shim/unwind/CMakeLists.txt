file(GLOB unwind_sources CONFIGURE_DEPENDS *.c)
add_library(lockprof_unwind STATIC ${unwind_sources} ../base/kernel_calls.c)
set_target_properties(lockprof_unwind PROPERTIES C_VISIBILITY_PRESET hidden)
# A walk starts in its own frame. Lazy binding would put kilobytes of registers on a small stack.
target_compile_options(lockprof_unwind PRIVATE -fasynchronous-unwind-tables -fno-plt)
