# Fuzz every parser, or those named, for SECONDS each (default 60): fuzz [SECONDS] [NAME]...
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

seconds=${1:-60}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "dev: fuzz takes a whole number of seconds, not '$seconds'" >&2
    exit 2
fi
names=("${@:2}")
if ((${#names[@]} == 0)); then
    mapfile -t names < <(basename -s .c tests/fuzz/fuzz_*.c | sed 's/^fuzz_//')
fi
for name in "${names[@]}"; do
    if [[ ! -f tests/fuzz/fuzz_$name.c ]]; then
        echo "dev: there is no fuzz target tests/fuzz/fuzz_$name.c" >&2
        exit 2
    fi
done

# New inputs go to the first directory given, so the corpus grows in the build tree alone.
fuzz_one() {
    local work=build-address/corpus/$1 seeds=()
    mkdir -p "$work"
    [[ -d tests/fuzz/seeds/$1 ]] && seeds=("tests/fuzz/seeds/$1")
    if ! "build-address/tests/fuzz/fuzz_$1" -max_total_time="$seconds" -timeout=25 \
        -rss_limit_mb=2048 -artifact_prefix="$work-" "$work" "${seeds[@]}" >"$work.log" 2>&1; then
        tail -n 60 "$work.log" >&2
        echo "fuzz $1: FAILED; the whole log is $work.log" >&2
        return 1
    fi
    echo "fuzz $1: $(grep '^Done' "$work.log")"
}

install_packages build test
configure_address
cmake --build build-address --target "${names[@]/#/fuzz_}"
export -f fuzz_one
export seconds
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -I{} bash -c 'fuzz_one {}'
