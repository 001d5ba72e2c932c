#!/usr/bin/env bash
# Layouts whose last block is padded, through every command.
source "$(dirname "$0")/../support/cli.sh"

CASE='conv src=1x1x4x4x8 layout=nchw8c filter=2x1x3x3x8x8 filter_layout=oihw8i8o act=sigmoid'
SIZES='channels=3 out_channels=10'
expect 0 'dst is 1x2x2x2x8 f32' "$REFOPS" golden -o padded --format c $CASE $SIZES
expect 0 'format=2 .* channels=3 out_channels=10' cat padded/case.txt
expect 0 'PASS.* to an interval' "$REFOPS" verify padded got.dst=padded/dst.npy
expect 0 'PASS.*40 held to the reference' "$REFOPS" verify padded got.dst=padded/dst.npy --bits --plain
expect 0 'n=1 c=10 h=2 w=2, stored as nchw8c 1x2x2x2x8' "$REFOPS" show padded/dst.npy
expect 0 'ic = 0\.\.2' "$REFOPS" explain padded --at 0,9,1,1
expect 2 'from 0 to 9' "$REFOPS" explain padded --at 0,10,1,1
expect 0 'wrote' "$REFOPS" explain padded --html page.html

# The same files as whole blocks: right in every channel, and sigmoid(0) in the padding.
expect 0 '' "$REFOPS" golden -o whole conv src=padded/src.npy filter=padded/filter.npy layout=nchw8c \
    filter_layout=oihw8i8o act=sigmoid
expect 0 'format=1 ' cat whole/case.txt
expect 1 'FAIL.*padding.*24 of 24 elements of padding are not 0: the stored element 0,1,0,0,2 is 0.5' \
    "$REFOPS" verify padded got.dst=whole/dst.npy
expect 2 'src: the padding of its last block must be 0' "$REFOPS" golden -o dirty pool src=whole/dst.npy \
    layout=nchw8c channels=10 window=2

cat >harness.c <<'END'
#include "padded/padded.h"
#include <string.h>
int main(void)
{
    float got[PADDED_DST_COUNT];
    memcpy(got, padded_dst, sizeof got);
    size_t at = 0, right = padded_check_dst(got, NULL);
    got[63] = 0.5f;
    return right != 0 || padded_check_dst(got, &at) != 1 || at != 63 || PADDED_DST_CHANNELS != 10;
}
END
expect 0 '' ${CC:-cc} harness.c -o harness
expect 0 '' ./harness
expect 0 '' "$REFOPS" golden -o hex --format hex $CASE $SIZES
expect 0 'PASS' "$REFOPS" verify hex got.dst=hex/dst.hex

echo '--conv --dir=FWD_D --stag=nChw16c --dtag=nChw16c mb1ic3ih5oc20oh3kh3' >problems.txt
expect 0 'src=1x1x5x5x16 .*channels=3 out_channels=20' "$REFOPS" import problems.txt

expect 0 '1 passed' "$REFOPS" check --backend reference $CASE $SIZES
check() {
    "$REFOPS" check --backend "$(dirname "$REFOPS")/tests/cli/padded_blocks.so" --no-save --algo "$@"
}
expect 0 ' 0 failed' check right,whole --suite smoke
expect 0 ' 0 failed' check right,whole --suite default --shard 1/8 --runs guarded
expect 77 'padded_blocks' check whole $CASE $SIZES
caught() { expect 1 "$2" check "$1" --suite default --fail-fast; }
caught padding-activated "padding of dst's last block is not 0.* is 0.5.*act=sigmoid channels=1 out_channels=1"
caught padding-unwritten "padding of dst's last block is not 0"
caught last-inputs-dropped 'wrong.*channels=9 out_channels=1'
caught bias-overread 'past the end of bias'

finish
