# Each fuzz/fuzz_*.c is a libFuzzer target. Without LOCKPROF_FUZZ they are compiled but not linked,
# so that the compiler and the linter still see them.
if(LOCKPROF_SHIM_ONLY)
  return()
endif()

add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  if(LOCKPROF_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE lockprof_core $<TARGET_NAME_IF_EXISTS:lockprof_unwind>)
  add_dependencies(fuzzers ${name})
endforeach()
