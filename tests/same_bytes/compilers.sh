#!/usr/bin/env bash
# Every build must write golden/checksummed.txt with the stored checksums: compilers.sh BUILD
build=$(realpath "$1")
source "$(dirname "$0")/../support/cli.sh"

writes_the_stored_bytes() {
    rm -rf out
    "$@" -o out --suite "$ROOT/golden/checksummed.txt" >/dev/null &&
        bash "$ROOT/tests/same_bytes/checksums.sh" out | diff "$ROOT/golden/checksummed.sha256" - | head -n 20 |
        (! grep .)
}

# variant FOLDER COMPILER CFLAGS [EMULATOR...]
variant() {
    local folder=$build/$1 compiler=$2 flags=$3
    shift 3
    if ! command -v "$compiler" >/dev/null || { (($#)) && ! command -v "$1" >/dev/null; }; then
        skip "$compiler $flags: it or its emulator is not installed"
        return
    fi
    echo "$compiler $flags${1:+, emulated}: fast, plain, and in a host that flushes to zero"
    expect 0 '' make -s -C "$ROOT" BUILD="$folder" CC="$compiler" CFLAGS="$flags" "$folder/refops" "$folder/tests/hostile_host"
    expect 0 '' writes_the_stored_bytes "$@" "$folder/refops" golden --plain
    expect 0 '' writes_the_stored_bytes "$@" "$folder/refops" golden
    expect 0 'folders reproduced' "$@" "$folder/tests/hostile_host" out/*
}

variant gcc-O0 gcc -O0
variant gcc-O3 gcc '-O3 -march=native -ffast-math'
variant clang-O0 clang -O0
variant clang-O3 clang '-O3 -march=native -ffast-math'
if [[ $(uname -m) == aarch64 ]]; then
    skip "a second architecture: run this on x86-64, which emulates AArch64"
else
    variant aarch64 aarch64-linux-gnu-gcc '-O2 -g' qemu-aarch64 -L /usr/aarch64-linux-gnu
fi
finish
