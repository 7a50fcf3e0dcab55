# One program holds every hazard scenario. The libraries that it loads are built beside it.
set(hazards_dir ${CMAKE_CURRENT_SOURCE_DIR}/hosts/hazards)
add_custom_target(hazard_hosts)

function(add_hazard_host name)
  add_executable(host_${name} ${ARGN})
  # The tests look for callers by name, and measure stack use without the lazy binder's.
  target_compile_options(host_${name} PRIVATE -fno-optimize-sibling-calls)
  target_link_options(host_${name} PRIVATE -Wl,-z,now)
  target_link_libraries(host_${name} PRIVATE Threads::Threads m)
  set_target_properties(host_${name} PROPERTIES OUTPUT_NAME ${name} ENABLE_EXPORTS ON
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hosts)
  add_dependencies(hazard_hosts host_${name})
endfunction()

file(GLOB hazard_sources CONFIGURE_DEPENDS ${hazards_dir}/*.c ${hazards_dir}/*.cc)
add_hazard_host(hazards ${hazard_sources})

file(GLOB hazard_libraries CONFIGURE_DEPENDS ${hazards_dir}/libraries/*.c)
foreach(source IN LISTS hazard_libraries)
  get_filename_component(name ${source} NAME_WE)
  add_library(hazard_${name} MODULE ${source})
  target_compile_options(hazard_${name} PRIVATE -fno-optimize-sibling-calls)
  set_target_properties(hazard_${name} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hosts)
  add_dependencies(hazard_hosts hazard_${name})
endforeach()

if(LOCKPROF_SANITIZE OR LOCKPROF_SHIM_ONLY)
  return()
endif()

set(basic_sources main.c support.c rival.c primitives.c)
list(TRANSFORM basic_sources PREPEND ${hazards_dir}/)
foreach(sanitizer address thread)
  add_hazard_host(hazards_${sanitizer} ${basic_sources})
  target_compile_options(host_hazards_${sanitizer} PRIVATE -fsanitize=${sanitizer})
  target_link_options(host_hazards_${sanitizer} PRIVATE -fsanitize=${sanitizer})
endforeach()
