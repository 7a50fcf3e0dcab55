# Test Python's locks and frames on every supported version (about 4 minutes).
# shellcheck shell=bash source=tools/trees.sh
. tools/trees.sh

install_everything
create_environments pythons
build_plain
LOCKPROF_TEST_PYTHONS=pythons scenario_tests tests/scenario/test_python.py "$@"
