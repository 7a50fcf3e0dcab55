find_package(Threads REQUIRED)
pkg_check_modules(URCU REQUIRED IMPORTED_TARGET liburcu-bp)

file(GLOB aggregator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(lockprof_aggregator_static STATIC ${aggregator_sources})
target_compile_options(lockprof_aggregator_static PRIVATE -fno-semantic-interposition -fno-plt)
target_link_libraries(lockprof_aggregator_static PUBLIC PkgConfig::URCU Threads::Threads)
target_link_libraries(lockprof_core PUBLIC lockprof_aggregator_static)

lockprof_public_library(aggregator ${CMAKE_CURRENT_LIST_DIR}/exports.map)
# liburcu's thread may still have to call into the library after a dlclose.
target_link_options(lockprof_aggregator PRIVATE LINKER:-z,nodelete)
