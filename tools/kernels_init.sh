#!/bin/busybox sh
# shellcheck shell=dash
# The init of the guests of `./dev kernels`. It prints "result CASE safe|FROZEN seen|withheld".
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm
mount -t cgroup2 cgroup /sys/fs/cgroup
cd /sys/fs/cgroup || exit
echo +cpu >cgroup.subtree_control
export PATH=/product/bin:/bin LOCKPROF_TARGET_OVERHEAD=10
service=/product/tests/hosts/throttled

limit() {
    echo "20000 100000" >"$1/cpu.max"
}

# start GROUP
start() {
    mkdir -p "$1"
    sh -c "echo \$\$ >$1/cgroup.procs; exec $service" &
    pid=$!
    sleep 1
}

snapshot() {
    timeout 30 lockprof snapshot "$pid" -o /tmp/profile --seconds 5 "$@" >/tmp/said 2>&1
}

# A frozen thread outlives SIGKILL.
judge() {
    kill -9 "$pid"
    sleep 2
    left=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 2>/dev/null | wc -l)
    state=safe sight=nothing
    [ "$left" = 0 ] || state=FROZEN
    grep -q "Threads waited" /tmp/said && sight=seen
    grep -q "could not look" /tmp/said && sight=withheld
    echo "result $1 $state $sight ($left threads left)"
}

start free
snapshot
judge no-quota

mkdir pod && limit pod
start pod/app
snapshot
judge quota-above

start late
(sleep 2 && limit late) &
snapshot
judge quota-later

mkdir -p mixed/slow && echo threaded >mixed/slow/cgroup.type
echo +cpu >mixed/cgroup.subtree_control && limit mixed/slow
start mixed
for task in "/proc/$pid/task/"*; do
    [ "${task##*/}" = "$pid" ] || echo "${task##*/}" >mixed/slow/cgroup.threads
done
snapshot
judge threads-only

lockprof run -o /tmp/profile -- sh -c \
    "sh -c 'echo \$\$ >/tmp/pid; echo \$\$ >pod/app/cgroup.procs; exec $service' & sleep 5" \
    >/tmp/said 2>&1
pid=$(cat /tmp/pid)
judge child-of-run

start pod/app
snapshot --set kernel=patched
judge overruled
poweroff -f
