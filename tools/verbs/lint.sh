# Check format and run the linters of every language.
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

# on_files COMMAND PATHSPEC...: runs a command on the project's files that match.
on_files() {
    local command
    read -ra command <<<"$1"
    echo "lint: ${command[*]}"
    git ls-files -z --cached --others --exclude-standard -- "${@:2}" | xargs -0 "${command[@]}"
}

install_packages build test
build_plain # clang-tidy reads its compile commands and generated headers

status=0
on_files 'clang-format --dry-run --Werror' '*.c' '*.h' '*.cc' || status=1
on_files '/usr/bin/python3 -m flake8' '*.py' || status=1
on_files '/usr/bin/python3 -m mypy --strict --cache-dir=build/mypy' '*.py' ':!tests' || status=1
on_files 'shellcheck -x' '*.sh' dev .ci/run || status=1
bash tools/lint-web.sh || status=1
# At its default depth the analyser takes three times as long.
tidy_flags=(-Wno-unknown-warning-option -Xclang -analyzer-config -Xclang max-nodes=5000)
on_files "-P$(nproc) -n4 clang-tidy -p build --quiet ${tidy_flags[*]/#/--extra-arg=}" \
    '*.c' '*.cc' 2> >(grep -v 'warnings\? generated\.$' >&2) || status=1

if ((status == 0)); then echo "lint: clean"; else echo "lint: FAILED" >&2; fi
exit "$status"
