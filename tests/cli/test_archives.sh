#!/usr/bin/env bash
# The commands on arrays in an archive. python/tests/test_archives.py has files from real writers.
source "$(dirname "$0")/../support/cli.sh"

array() { printf '"%s":{"dtype":"I8","shape":[2],"data_offsets":[%d,%d]}' "$1" "$2" $(($2 + 2)); }
header="{$(array x 0),$(array y 2),$(array z 4)}"
printf '\x00\x01\0\0\0\0\0\0%-256s\xfd\x05\x00\x05\x03\x05' "$header" >t.safetensors # -3 5; 0 5; 3 5
cp t.safetensors original

expect 0 'PASS' "$REFOPS" verify elemwise fn=relu a=t.safetensors:x got.dst=t.safetensors:y
expect 1 '1 of 2' "$REFOPS" verify elemwise fn=relu a=t.safetensors:x got.dst=t.safetensors:z
expect 2 'judged against itself' "$REFOPS" verify elemwise fn=relu a=t.safetensors:y got.dst=t.safetensors:y
expect 2 'name one.*x, y, z' "$REFOPS" verify elemwise fn=relu a=t.safetensors:x got.dst=t.safetensors
expect 0 '-3 +5' "$REFOPS" show t.safetensors:x
expect 0 '' "$REFOPS" golden -o layer elemwise fn=relu a=t.safetensors:x
expect 0 'PASS' "$REFOPS" verify layer got.dst=t.safetensors:y
expect 0 '^format=1| format=1' cat layer/case.txt
expect 2 '' "$REFOPS" check --backend reference --json t.safetensors elemwise fn=relu a=t.safetensors:x
expect 0 '' cmp t.safetensors original
finish
