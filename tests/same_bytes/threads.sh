#!/usr/bin/env bash
# ThreadSanitizer finds no race, and a build without threads writes the same files: threads.sh BUILD
build=$(realpath "$1")
source "$(dirname "$0")/../support/cli.sh"
tsan=$build/tsan alone=$build/no-threads
export TSAN_OPTIONS=halt_on_error=1

expect 0 '' make -s -C "$ROOT" BUILD="$tsan" CFLAGS='-Og -fsanitize=thread' "$tsan/refops" "$tsan/tests/same_bytes/agree"
expect 0 '' make -s -C "$ROOT" BUILD="$alone" CFLAGS=-O0 THREADS=0 "$alone/refops"
expect 1 '' grep -q pthread_create "$alone/refops"
expect 0 ' 0 failed' "$tsan/tests/same_bytes/agree" 6000 100

# Large enough that generating, computing and writing each start threads.
while read -ra words; do
    expect 0 '^wrote' "$tsan/refops" golden --threads 3 -o three "${words[@]}"
    expect 0 '^wrote' "$alone/refops" golden -o one "${words[@]}"
    expect 0 '' diff -r one three
done <<'END'
conv src=4x8x56x56 filter=8x8x3x3 pad=1 bias=auto data=normal
conv_backward_data src=2x16x56x56 filter=8x16x3x3 stride=2 dtype=f16 data=special
conv_backward_filter src=4x8x48x48 filter=32x8x3x3 data=normal
convpool src=2x4x96x96 filter=8x4x3x3 act=tanh pool_window=2 pool_mode=avg
pool src=2x32x56x56 window=3 stride=2 index=image
pool_backward src=2x16x56x56 window=3 stride=2
elemwise a=300x400 b=400 fn=add_sigmoid
END
finish
