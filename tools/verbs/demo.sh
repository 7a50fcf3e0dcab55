# Build lockprof, profile an example program for two seconds, and print the report.
# shellcheck shell=bash source=tools/common.sh
. tools/common.sh

install_packages build
echo "dev: building in build-demo"
build build-demo -DBUILD_TESTING=OFF | { grep -v '^\[\|^ninja: no work' || true; }
cc -O2 -g -D_GNU_SOURCE -pthread -o build-demo/session_store examples/session_store.c

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show build-demo/bin/lockprof run -o build-demo/demo.pb.gz -- build-demo/session_store 2
show build-demo/bin/lockprof report build-demo/demo.pb.gz
printf '\ndocs/tutorial.md goes on to fix this lock and to prove the fix.\n'
