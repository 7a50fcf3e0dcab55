file(GLOB sources CONFIGURE_DEPENDS *.c)

# The shim takes these objects in; other programs link the shared library.
add_library(lockprof_sampler_static STATIC ${sources})
target_compile_options(lockprof_sampler_static PRIVATE -fno-math-errno -fno-semantic-interposition)
lockprof_public_library(sampler ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
