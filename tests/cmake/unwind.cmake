# The frames under test are those of optimised code, whatever the build type or sanitizer.
set(unwind_dir ${CMAKE_CURRENT_SOURCE_DIR}/unwind)
set(unwind_flags -O2 -fomit-frame-pointer -fno-sanitize=all)

foreach(bytes 256 512)
  add_library(unwind_frame_${bytes} MODULE ${unwind_dir}/library.c)
  target_compile_definitions(unwind_frame_${bytes} PRIVATE FRAME_BYTES=${bytes})
  target_compile_options(unwind_frame_${bytes} PRIVATE ${unwind_flags})
  set_target_properties(unwind_frame_${bytes} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

add_library(unwind_shapes STATIC ${unwind_dir}/shapes.c)
add_dependencies(unwind_shapes unwind_frame_256 unwind_frame_512)
target_compile_options(unwind_shapes PRIVATE ${unwind_flags})
target_compile_definitions(unwind_shapes PUBLIC
                           SMALL_FRAME_LIBRARY="$<TARGET_FILE:unwind_frame_256>"
                           LARGE_FRAME_LIBRARY="$<TARGET_FILE:unwind_frame_512>")
target_link_libraries(unwind_shapes PUBLIC lockprof_unwind Threads::Threads -rdynamic)

if(TARGET test_unwind)
  target_link_libraries(test_unwind PRIVATE unwind_shapes unwind)
endif()

# A sanitizer's run time cannot follow hand-made stacks, and makes system calls of its own.
if(NOT LOCKPROF_SANITIZE)
  add_executable(unwind_selfcheck ${unwind_dir}/selfcheck.c ${unwind_dir}/odd_stacks.c)
  target_compile_options(unwind_selfcheck PRIVATE ${unwind_flags})
  target_link_libraries(unwind_selfcheck PRIVATE unwind_shapes)
  add_test(NAME unwind_selfcheck COMMAND unwind_selfcheck)
endif()
