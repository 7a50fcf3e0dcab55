# Churn threads, locks, forks and libraries under the shim for MINUTES (default 20): soak [MINUTES]
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

minutes=${1:-20}
if [[ ! $minutes =~ ^[0-9]*\.?[0-9]+$ || ! $minutes =~ [1-9] ]]; then
    echo "dev: soak takes a number of minutes above zero, not '$minutes'" >&2
    exit 2
fi

install_packages build test
configure build
cmake --build build --target lockprof lockprof-shim host_soak host_long_life hazard_plugin
/usr/bin/python3 tools/soak.py build "$minutes"
# Two simulated hours, and two more for each whole minute.
whole_minutes=0${minutes%.*}
/usr/bin/python3 tools/soak_ageing.py build $((2 + 2 * 10#$whole_minutes))
exec /usr/bin/python3 tools/soak_readers.py build $((10#$whole_minutes / 2))
