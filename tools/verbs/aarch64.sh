# Cross-compile the shim for aarch64, and run its tests under qemu-user.
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

install_packages build test
configure build
cmake --build build --target lockprof
configure build-aarch64 --toolchain "$PWD/cmake/aarch64-toolchain.cmake" -DLOCKPROF_SHIM_ONLY=ON
cmake --build build-aarch64

unit_tests build-aarch64
LOCKPROF_TEST_AARCH64=build-aarch64 scenario_tests tests/scenario/test_hazards.py \
    -k "not great_numbers" "$@"
