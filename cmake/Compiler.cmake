if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation, so the command finds the shim the same way.
set(LOCKPROF_SHIM_DIR ${CMAKE_INSTALL_LIBDIR}/lockprof)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra)
if(LOCKPROF_WERROR)
  add_compile_options(-Werror)
endif()
if(LOCKPROF_SANITIZE)
  add_compile_options(-fsanitize=${LOCKPROF_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LOCKPROF_SANITIZE})
endif()
if(LOCKPROF_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang" OR NOT LOCKPROF_SANITIZE)
    message(FATAL_ERROR "LOCKPROF_FUZZ needs clang and LOCKPROF_SANITIZE. Try ./dev fuzz.")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# The loader turns shadow stacks and branch protection off for a whole process if one library has
# an object without them.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # The atomics in libgcc may be such objects, as Debian 12's are.
  add_compile_options(-mbranch-protection=standard -mno-outline-atomics)
else()
  add_compile_options(-fcf-protection=full)
endif()
