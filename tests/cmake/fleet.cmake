if(NOT LOCKPROF_SHIM_ONLY)
  add_executable(fleet_round_trip ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/fleet_round_trip.c)
  target_link_libraries(fleet_round_trip PRIVATE unit_support)
endif()
