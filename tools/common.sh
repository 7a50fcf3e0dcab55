# shellcheck shell=bash
# What the verbs share: getting packages and building.
set -euo pipefail

UNPACKED_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/lockprof/unpacked
CONDA_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/lockprof/conda

package_list() {
    grep -v '^#' "tools/packages/$1.txt"
}

as_root() {
    if [[ $(id -u) == 0 ]]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "dev: installing packages takes root, and there is no sudo; run this once as root" >&2
        exit 2
    fi
}

apt_get() {
    if ! command -v apt-get >/dev/null; then
        echo "dev: this needs Debian's apt-get; elsewhere, install tools/packages/*.txt by hand" >&2
        exit 2
    fi
    if [[ -z ${apt_updated:-} ]]; then
        as_root apt-get update -qq
        apt_updated=yes
    fi
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0 "$@" >/dev/null
}

# install_packages LIST...: installs what is missing of the named lists, and says so.
install_packages() {
    local list package missing=()
    for list in "$@"; do
        for package in $(package_list "$list"); do
            if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
                missing+=("$package")
            fi
        done
    done
    if ((${#missing[@]})); then
        echo "dev: installing with apt-get: ${missing[*]}"
        apt_get install "${missing[@]}"
    fi
}

# unpack_servers LIST: unpacks rather than installs, so that no service or system user is left.
unpack_servers() {
    local package download needs
    for package in $(package_list "$1"); do
        [[ -f $UNPACKED_DIR/$package.done ]] && continue
        echo "dev: unpacking $package into $UNPACKED_DIR, and installing the libraries it needs"
        apt_get check
        download=$(mktemp -d)
        (cd "$download" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package")
        # PostgreSQL's service, user and certificate come with packages that it runs without.
        needs=$(dpkg-deb -f "$download"/*.deb Depends |
            sed -E 's/(postgresql-common|ssl-cert)[^,]*, //g')
        apt_get satisfy "$needs"
        mkdir -p "$UNPACKED_DIR"
        dpkg-deb -x "$download"/*.deb "$UNPACKED_DIR"
        rm -r "$download"
        touch "$UNPACKED_DIR/$package.done"
    done
}

# create_environments LIST: one for each line, from conda-forge. A line may name several packages.
create_environments() {
    local packages directory
    while read -ra packages; do
        directory=$CONDA_DIR/${packages[0]//=/-}
        [[ -f $directory.done ]] && continue
        if ! command -v micromamba >/dev/null; then
            echo "dev: ${packages[0]} comes from conda-forge, so it needs micromamba on the PATH" >&2
            exit 2
        fi
        echo "dev: installing ${packages[*]} from conda-forge into $directory"
        micromamba create -q -y -p "$directory" -c conda-forge "${packages[@]}" </dev/null
        touch "$directory.done"
    done < <(package_list "$1")
}

install_everything() {
    install_packages build test
    unpack_servers unpacked
    create_environments conda
}

# build DIRECTORY [CMAKE_OPTION]...
build() {
    local directory=$1
    shift
    cmake -S . -B "$directory" -G Ninja --log-level=WARNING "$@" >/dev/null
    cmake --build "$directory"
}
