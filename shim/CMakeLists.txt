add_subdirectory(unwind)

file(GLOB contract_sources CONFIGURE_DEPENDS contract/*.c python/*.c)
add_library(lockprof_contract STATIC ${contract_sources})
target_link_libraries(lockprof_contract PUBLIC lockprof_sampler_static)

file(GLOB shim_sources CONFIGURE_DEPENDS */*.c)
list(FILTER shim_sources EXCLUDE REGEX "/((contract|python|unwind)/[^/]*|kernel_calls.c)$")
add_library(lockprof-shim SHARED ${shim_sources})
target_link_libraries(lockprof-shim PRIVATE lockprof_contract lockprof_unwind)
# Before glibc 2.34 the functions behind the wrappers are here, and not every host loads it.
target_link_libraries(lockprof-shim PRIVATE -Wl,--push-state,--no-as-needed,-l:libpthread.so.0,--pop-state)
# Some glibc functions take a NULL that their headers forbid, and so must their wrappers.
target_compile_options(lockprof-shim PRIVATE -fvisibility=hidden -fno-plt
                                             -fno-delete-null-pointer-checks)
# Binding everything at load keeps the loader out of signal handlers and small stacks.
target_link_options(lockprof-shim PRIVATE -Wl,-z,now,-z,relro,-z,nodelete,--as-needed
                    -Wl,--exclude-libs,ALL,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The system's start files may lack branch protection, and the shim needs nothing of them.
target_link_options(lockprof-shim PRIVATE -nostartfiles)
# Two mappings instead of four shorten every host's start.
target_link_options(lockprof-shim PRIVATE -Wl,-z,noseparate-code)
set_target_properties(lockprof-shim PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${LOCKPROF_SHIM_DIR})
install(TARGETS lockprof-shim LIBRARY DESTINATION ${LOCKPROF_SHIM_DIR})
