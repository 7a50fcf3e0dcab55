pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_program(PROTOC_C protoc-c REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/profile.pb-c.c ${generated}/profile.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_LIST_DIR} --c_out=${generated}
                           profile.proto
                   DEPENDS ${CMAKE_CURRENT_LIST_DIR}/profile.proto VERBATIM)
target_sources(lockprof_core PRIVATE ${generated}/profile.pb-c.c ${generated}/profile.pb-c.h)
target_include_directories(lockprof_core SYSTEM PRIVATE ${generated})
target_link_libraries(lockprof_core PUBLIC PkgConfig::PROTOBUF_C PkgConfig::ZLIB)
