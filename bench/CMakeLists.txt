find_package(Threads REQUIRED)

# Each C file here is one benchmark program. One that needs a library says so in NAME.cmake.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE Threads::Threads m)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
endforeach()
