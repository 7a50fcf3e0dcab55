# shellcheck shell=bash source=tools/common.sh
# The build trees that the checks share. Each is configured here alone, so none is built twice.
. tools/common.sh

# build_targets DIRECTORY PATTERN: builds the programs and libraries whose target names match.
build_targets() {
    local targets
    mapfile -t targets < <(ninja -C "$1" -t targets all | sed -n 's/: phony$//p' | grep -Ex "$2")
    cmake --build "$1" --target "${targets[@]}"
}

# configure DIRECTORY [CMAKE_OPTION]...
configure() {
    local directory=$1
    shift
    cmake -S . -B "$directory" -G Ninja --log-level=WARNING -DLOCKPROF_WERROR=ON \
        -DBUILD_TESTING=ON "$@" >/dev/null
}

build_plain() {
    configure build
    cmake --build build
}

# One tree serves the address and undefined-behaviour sanitizers, the fuzzers and clang's warnings.
configure_address() {
    configure build-address -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
        -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g' -DLOCKPROF_SANITIZE=address,undefined \
        -DLOCKPROF_FUZZ=ON
}

configure_thread() {
    configure build-thread -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
        -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g' -DLOCKPROF_SANITIZE=thread
}

# Trap mode needs no runtime library, so this shim can enter any host.
configure_trap() {
    configure build-trap -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
        -DLOCKPROF_SHIM_ONLY=ON -DCMAKE_C_FLAGS='-fsanitize=undefined -fsanitize-trap=undefined'
}

# scenario_tests [PYTEST_ARGUMENT]...: many mostly sleep, so there is one worker more than cores.
scenario_tests() {
    /usr/bin/python3 -m pytest -q -p no:cacheprovider -n "$(($(nproc) + 1))" "$@"
}

# unit_tests DIRECTORY [CTEST_ARGUMENT]...
unit_tests() {
    ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$(nproc)" "${@:2}"
}
