# Score the first screen on real programs, idle and in trouble (about 10 minutes; see --help).
# shellcheck shell=bash source=tools/common.sh
. tools/common.sh

install_everything
install_packages trials
unpack_servers trials-unpacked
create_environments trials-conda
build build
PYTHONPATH=bench exec /usr/bin/python3 bench/trials/run_trials.py "$@"
