# Makes and installs liblockprof-NAME.so from lockprof_NAME_static, exporting what the map lists.
function(lockprof_public_library name export_map)
  set(target lockprof_${name})
  add_library(${target} SHARED $<TARGET_OBJECTS:${target}_static>)
  target_link_libraries(${target} PRIVATE ${target}_static)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${export_map} LINKER:--as-needed)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME lockprof-${name} EXPORT_NAME ${name}
                        VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${export_map}
                        LINKER_LANGUAGE C)
  install(TARGETS ${target} EXPORT lockprof)
endfunction()
