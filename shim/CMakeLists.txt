add_subdirectory(unwind)

file(GLOB contract_sources CONFIGURE_DEPENDS contract/*.c)
add_library(lockprof_contract STATIC ${contract_sources})
target_link_libraries(lockprof_contract PUBLIC lockprof_sampler_static)
