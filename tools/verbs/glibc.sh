# Run the hazards, the demo and the observer's tests on other versions of glibc: [VERSION | newest | ends]...
# shellcheck shell=bash source=tools/glibc_roots.sh
. tools/glibc_roots.sh
# shellcheck source=tools/trees.sh
. tools/trees.sh
shopt -s inherit_errexit

if [[ $(uname -m) != x86_64 ]]; then
    echo "dev: the other versions of glibc are fetched for x86-64 only" >&2
    exit 2
fi

oldest=2.28
if ! command -v micromamba >/dev/null; then
    oldest=2.31
    echo "glibc: without micromamba, 2.28, 2.34 and 2.39 cannot be had; the oldest here is $oldest"
fi
versions=()
for version in "${@:-${GLIBC_VERSIONS[@]}}"; do
    if [[ $version == ends ]]; then
        versions+=("$oldest" newest)
    elif [[ " ${GLIBC_VERSIONS[*]} " != *" $version "* ]]; then
        echo "dev: there is no glibc '$version'; try ${GLIBC_VERSIONS[*]}, or ends" >&2
        exit 2
    elif (($#)) || [[ $oldest == 2.28 ]] || ! needs_micromamba "$version"; then
        versions+=("$version")
    fi
done

# The hosts are built for each version and run by its loader. The shim is the ordinary build.
build_hosts() {
    local root=$1 hosts=$2/tests/hosts libraries start_files source name
    libraries=$(glibc_library_dir "$root")
    start_files=$(dirname "$(find "$root" -name crt1.o | sed -n 1p)")
    local compile=(cc --sysroot="$root" -B "$start_files" -L "$libraries" -idirafter /usr/include
        -idirafter /usr/include/x86_64-linux-gnu -O1 -g -D_GNU_SOURCE -pthread -I include)
    local program=(-rdynamic -lm -ldl -lrt "-Wl,-z,now,--disable-new-dtags"
        "-Wl,--dynamic-linker=$libraries/ld-linux-x86-64.so.2,-rpath=$libraries:$old_libgcc")
    mkdir -p "$hosts"
    "${compile[@]}" -o "$hosts/without_threads" -xc - -Wl,--as-needed "${program[@]}" \
        <<<'int main(void) { return 0; }'
    "${compile[@]}" -o "$hosts/session_store" examples/session_store.c "${program[@]}"
    compile+=(-include tests/hosts/hazards/older_glibc.h)
    "${compile[@]}" -o "$hosts/hazards" tests/hosts/hazards/*.c "${program[@]}"
    for name in observed odd_waits; do
        "${compile[@]}" -O2 -I . -o "$hosts/$name" "tests/hosts/$name.c" "${program[@]}"
    done
    for source in tests/hosts/hazards/libraries/*.c; do
        name=$(basename "$source" .c)
        "${compile[@]}" -shared -fPIC -o "$hosts/libhazard_$name.so" "$source" -ldl
    done
}

install_packages build test
configure build
cmake --build build --target lockprof lockprof-shim
old_libgcc=$(old_libgcc_dir)

# Those of the observer's tests that depend on the insides of glibc.
observer_tests=(tests/scenario/test_observer_waits.py
    tests/scenario/test_observer_faults.py::test_a_user_sees_the_same_after_an_upgrade_of_libc)
for name in wait_blame_and_cause_of_a_mutex glibcs_own_locks_are_named threads_that_come_and_go \
    a_write_lock_has_modes_and_an_owner a_heap_lock_is_one_class_and_counts_once \
    thread_time_adds_up_to_the_threads_lives idle_lists_a_sleep_that_never_ended \
    one_moment_shows_a_deadlock_with_its_stacks a_cycle_through_a_read_lock_is_a_deadlock \
    a_holder_that_is_asleep_on_a_condition_is_said_to_be; do
    observer_tests+=("tests/scenario/test_observer.py::test_$name")
done

status=0
for version in "${versions[@]}"; do
    root=$(glibc_root "$version")
    build_hosts "$root" "build/glibc/$version"
    echo "glibc: $(build/glibc/"$version"/tests/hosts/hazards says_its_c_library | sed -n 1p)"
    LOCKPROF_TEST_GLIBC=build/glibc/$version scenario_tests tests/scenario/test_hazards.py \
        tests/scenario/test_c_library.py "${observer_tests[@]}" || status=1
done
exit "$status"
