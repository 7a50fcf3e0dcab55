# Rewrite the C and C++ sources in the project's style.
# shellcheck shell=bash source=tools/common.sh
. tools/common.sh

git ls-files -z --cached --others --exclude-standard '*.c' '*.h' '*.cc' | xargs -0 clang-format -i
