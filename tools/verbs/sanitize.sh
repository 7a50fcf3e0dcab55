# Run the tests under the address, undefined-behaviour and thread sanitizers.
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

# A finding fails the run even in a process whose exit status no test looks at.
findings=$PWD/build/sanitizer-findings
export ASAN_OPTIONS=log_path=$findings/address UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS="log_path=$findings/thread halt_on_error=1"
export G_SLICE=always-malloc

# Sanitizers of this age cannot place their shadow memory in every randomised layout.
if [[ -z ${LOCKPROF_LAYOUT_FIXED:-} ]]; then
    LOCKPROF_LAYOUT_FIXED=yes exec setarch -R bash "$0"
fi

# scenarios_with COMMAND_TREE PYTEST_ARGUMENT...: that tree's command, the trapping shim, and the
# plain tree's hosts, laid out as one build.
scenarios_with() {
    local mixed=$1/mixed shim
    shim=$(cd build-trap && find . -name liblockprof-shim.so)
    rm -rf "$mixed"
    install -D "$1/bin/lockprof" "$mixed/bin/lockprof"
    install -D "build-trap/$shim" "$mixed/$shim"
    ln -s "$PWD"/build/{tests,examples,bench} "$mixed"
    LOCKPROF_TEST_BUILD=$mixed scenario_tests "${@:2}"
}

install_packages build test
build_plain
rm -rf "$findings"
mkdir "$findings"
configure_trap
cmake --build build-trap --target lockprof-shim
configure_address
build_targets build-address 'lockprof|test_[a-z0-9_]+'
configure_thread
build_targets build-thread 'test_[a-z0-9_]*threads[a-z0-9_]*'

status=0
unit_tests build-address || status=1
unit_tests build-thread -R threads || status=1
scenarios_with build-address tests/scenario/test_{hazards,report,diff,services}.py \
    -k "not (test_hazards and (default or fallback))" || status=1

if [[ -n $(ls "$findings") ]]; then
    cat "$findings"/* >&2
    status=1
fi
exit "$status"
