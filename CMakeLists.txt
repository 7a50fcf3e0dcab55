cmake_minimum_required(VERSION 3.20)
project(lockprof VERSION 0.1.0 DESCRIPTION "A lock-contention profiler for Linux services"
        LANGUAGES C)

option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
option(LOCKPROF_WERROR "Treat warnings as errors" OFF)
option(LOCKPROF_SHIM_ONLY "Build only what runs inside a host, as when cross-compiling" OFF)
option(LOCKPROF_FUZZ "Build the libFuzzer targets; needs clang and LOCKPROF_SANITIZE" OFF)
set(LOCKPROF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Platform.cmake)
include(cmake/Compiler.cmake)
include(cmake/PublicLibrary.cmake)

add_subdirectory(sampler)
add_subdirectory(shim)
if(NOT LOCKPROF_SHIM_ONLY)
  add_subdirectory(lockprof)
endif()

if(BUILD_TESTING)
  enable_language(CXX)
  enable_testing()
  add_subdirectory(tests)
  if(NOT LOCKPROF_SHIM_ONLY)
    add_subdirectory(bench)
    add_subdirectory(examples)
  endif()
endif()

if(NOT LOCKPROF_SHIM_ONLY AND NOT LOCKPROF_SANITIZE)
  include(cmake/Packaging.cmake)
endif()
