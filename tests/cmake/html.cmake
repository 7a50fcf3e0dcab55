if(NOT LOCKPROF_SHIM_ONLY)
  add_executable(shop_profile ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/shop_profile.c)
  target_link_libraries(shop_profile PRIVATE lockprof_core)
endif()
