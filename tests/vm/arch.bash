# What differs with the guest's architecture, which ARCH names. Sourced by the scripts beside it.
# shellcheck shell=bash disable=SC2034

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
host_arch=$(uname -m | sed s/aarch64/arm64/)
ARCH=${ARCH:-$host_arch}
DEBIAN_ARCH=${ARCH/x86_64/amd64}
export ARCH DEBIAN_ARCH

kernel_list=$repo/tests/vm/kernels.txt
[[ $ARCH == x86_64 ]] || kernel_list=$repo/tests/vm/kernels-$ARCH.txt

# A guest of this machine's architecture has its files. Any other has those of packages/guest.txt.
build=$repo/build
guest_root=/
if [[ $ARCH != "$host_arch" ]]; then
    build=$repo/build/$ARCH
    guest_root=$build/guest
fi
