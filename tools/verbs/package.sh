# Build the Debian package, in build-package.
# shellcheck shell=bash source=tools/common.sh
. tools/common.sh

install_packages build package
build build-package -DBUILD_TESTING=OFF
cmake --build build-package --target package
