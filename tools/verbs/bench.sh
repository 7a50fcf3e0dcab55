# Measure cost and accuracy beside native and the peers (about 15 minutes; see --help).
# shellcheck shell=bash source=tools/common.sh
. tools/common.sh

install_everything
build build
exec /usr/bin/python3 bench/cost.py "$@"
