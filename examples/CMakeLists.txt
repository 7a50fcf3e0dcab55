# Each C file here is one example, linked to the shared libraries as a user's program would be.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE lockprof_sampler lockprof_aggregator)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
endforeach()
