find_package(Threads REQUIRED)

# Each file in hosts/ is a small program for the scenario tests to profile.
file(GLOB host_sources CONFIGURE_DEPENDS hosts/*.c hosts/*.cc)
foreach(source IN LISTS host_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(host_${name} ${source})
  target_link_libraries(host_${name} PRIVATE Threads::Threads m)
  set_target_properties(host_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hosts)
endforeach()

# Each unit/test_*.c is a cmocka program. Helpers in unit/support are linked into all of them.
if(NOT LOCKPROF_SHIM_ONLY)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  add_library(unit_base INTERFACE)
  target_link_libraries(unit_base INTERFACE lockprof_core PkgConfig::CMOCKA Threads::Threads)
  target_compile_definitions(unit_base INTERFACE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
  if(support_sources)
    add_library(unit_support STATIC ${support_sources})
    target_link_libraries(unit_support PUBLIC unit_base)
  endif()
  file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
  foreach(source IN LISTS unit_sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:unit_support> unit_base)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

# Targets that need special flags or libraries.
file(GLOB special_builds CONFIGURE_DEPENDS cmake/*.cmake)
foreach(special_build IN LISTS special_builds)
  include(${special_build})
endforeach()
