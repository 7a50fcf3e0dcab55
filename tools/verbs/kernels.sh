# Observe throttled services under qemu, on a kernel that can freeze them and on a mended one.
# shellcheck shell=bash source=tools/glibc_roots.sh
. tools/glibc_roots.sh
# shellcheck source=tools/trees.sh
. tools/trees.sh

FAULTY=6.12.43+deb12-cloud-amd64
MENDED=6.12.57+deb12-cloud-amd64

if [[ $(uname -m) != x86_64 ]]; then
    echo "dev: the kernels are fetched for x86-64 only" >&2
    exit 2
fi
install_packages build test kernels
configure build
cmake --build build --target lockprof lockprof-shim host_throttled

cache=$(dirname "$UNPACKED_DIR")/kernels
if [[ ! -f $cache.done ]]; then
    echo "dev: unpacking two kernels and busybox into $cache"
    unpack_from_suite bookworm-backports "$cache" "linux-image-$FAULTY" "linux-image-$MENDED"
    unpack_from_suite bookworm "$cache" busybox-static
    touch "$cache.done"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -D "$cache/bin/busybox" "$work/root/bin/busybox"
install tools/kernels_init.sh "$work/root/init"
for file in build/bin/lockprof build/tests/hosts/throttled \
    $(find build/lib* -name liblockprof-shim.so); do
    install -D "$file" "$work/root/product/${file#build/}"
    ldd "$file" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$work/root"
done
(cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/initrd"

# check KERNEL EXPECTED...: one "STATE SIGHT" for each case of the guest's init.
check() {
    echo "kernels: $1"
    timeout 600 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1024 -nographic -no-reboot \
        -nic none -kernel "$cache/boot/vmlinuz-$1" -initrd "$work/initrd" \
        -append 'console=ttyS0 quiet panic=-1' </dev/null | tr -d '\r' >"$work/log"
    grep -ao 'result .*' "$work/log" | tee "$work/results"
    if ! diff <(printf '%s\n' "${@:2}") <(cut -d ' ' -f 3,4 "$work/results"); then
        tail -n 40 "$work/log"
        return 1
    fi
}

# The last case shows that the faulty kernel does freeze threads once the guard is off.
check "$FAULTY" "safe seen" "safe withheld"{,,,} "FROZEN seen"
check "$MENDED" "safe seen"{,,,,,}
