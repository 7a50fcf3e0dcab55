pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
find_library(LIBIBERTY iberty REQUIRED)
target_link_libraries(lockprof_core PUBLIC PkgConfig::LIBDW ${LIBIBERTY})
