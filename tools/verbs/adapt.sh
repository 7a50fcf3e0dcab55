# Plot the sampling rate following a load that changes, as build/adapting.svg.
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

install_packages build test
configure build
cmake --build build --target lockprof lockprof-shim bench_changing_load
/usr/bin/python3 bench/adapting.py "$@"
