# The command's main routes under $VALGRIND, which exits with 99 on an error.
source "$(dirname "$0")/../support/cli.sh"
read -ra refops <<<"$VALGRIND"
refops+=("$REFOPS")

expect 0 '' "${refops[@]}" golden -o all --suite "$ROOT/golden/format1.txt"
expect 0 '' "${refops[@]}" golden -o right conv src=1x9x12x20 filter=7x9x3x3 pad=1 data=normal
expect 0 '' "${refops[@]}" golden -o flipped conv src=1x9x12x20 filter=7x9x3x3 pad=1 data=normal flip=1
expect 0 '' "${refops[@]}" verify right got.dst=right/dst.npy
expect 1 'wrong' "${refops[@]}" verify right got.dst=flipped/dst.npy
expect 2 'stride' "${refops[@]}" verify conv src=right/src.npy filter=right/filter.npy strid=1
finish
