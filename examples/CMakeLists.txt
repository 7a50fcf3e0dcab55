find_package(Threads REQUIRED)

# Each C file here is one example. One that needs a library says so in NAME.cmake.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE Threads::Threads m)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
endforeach()
