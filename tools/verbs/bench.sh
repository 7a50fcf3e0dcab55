# Measure cost and accuracy beside native and the peers (about an hour; see --help).
# shellcheck shell=bash source=tools/common.sh
. tools/common.sh

install_everything
install_packages bench
build build
exec /usr/bin/python3 bench/cost.py "$@"
