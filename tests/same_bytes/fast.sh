#!/usr/bin/env bash
# Random cases, fast beside plain, on every instruction set that can be run here: fast.sh BUILD
build=$(realpath "$1")
source "$(dirname "$0")/../support/cli.sh"

# agrees SET COMMAND...: the run covers that instruction set, and every case agrees.
agrees() {
    local set=$1
    shift
    expect 0 "instruction sets:[^"$'\n'"]* $set.* 0 failed" "$@"
    sed -n '1p;$s/ passed.*/ cases agree/p' <<<"$output"
}

agrees portable "$build/tests/same_bytes/agree" 1000 3000
agrees eight-lane "$build/tests/same_bytes/agree_eight_lanes" 4000 300

if [[ $(uname -m) == x86_64 ]] && ! "$build/tests/same_bytes/agree" 0 1 | grep -q avx512; then
    skip "AVX-512 is compiled, but this processor cannot run it"
fi
if [[ $(uname -m) == aarch64 ]]; then
    skip "AVX2 and AVX-512: run this on x86-64"
elif command -v aarch64-linux-gnu-gcc >/dev/null && command -v qemu-aarch64 >/dev/null; then
    echo "under emulation:"
    expect 0 '' make -s -C "$ROOT" BUILD="$1/aarch64" CC=aarch64-linux-gnu-gcc "$1/aarch64/tests/same_bytes/agree"
    agrees neon qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/aarch64/tests/same_bytes/agree" 5000 200
else
    skip "NEON needs aarch64-linux-gnu-gcc and qemu-aarch64"
fi
finish
