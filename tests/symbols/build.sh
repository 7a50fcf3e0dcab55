#!/bin/bash
# Builds the subject library as ./subject.so: build.sh COMPILER FLAGS [AFTERWARDS]
# AFTERWARDS is shell code, which may call the functions below.
set -euo pipefail
here=$(dirname "$0")
read -ra flags <<<"$2"

split_debug() {
    mkdir -p "$(dirname "$1")"
    objcopy --only-keep-debug --compress-debug-sections subject.so "$1"
    strip subject.so
}

link_debug() {
    split_debug "$1"
    objcopy --add-gnu-debuglink="$1" subject.so
}

build_id_path() {
    readelf -n subject.so | sed -nE 's|.*Build ID: (..)(.*)|tree/.build-id/\1/\2.debug|p'
}

share_debug() {
    cp subject.so twin.so
    dwz -m "$1" subject.so twin.so
}

"$1" -O2 -shared -fPIC -fvisibility=hidden -Wl,--build-id -I"$here/../.." "${flags[@]}" \
    "$here"/{subject.cc,subject_c.c,other_c.c,service.cc} -o subject.so -lstdc++
eval "${3:-}"
