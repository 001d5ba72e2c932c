#!/usr/bin/env bash
# Chains through golden, verify, export, explain and check.
source "$(dirname "$0")/../support/cli.sh"

FIRST='conv src=1x3x6x6 filter=4x3x3x3 dtype=f16'
CHAIN="$FIRST then mul b=4x1x1 then add b=0.1 then tanh then pool window=2"
expect 0 '' "$REFOPS" golden -o chain --format c $CHAIN
expect 0 'format=2 .* then mul b=b1.npy b_dtype=f16 then add b=0.1 .*then tanh then pool' cat chain/case.txt
expect 0 'PASS' "$REFOPS" verify chain got.dst=chain/dst.npy
expect 0 'PASS' "$REFOPS" verify chain got.dst=chain/dst.npy --plain acc=f16
expect 0 'STAGE2_B \(0.1f\)' cat chain/chain.h
expect 0 'STAGE4_POOL_TAPS_W 2' cat chain/chain.h
expect 0 '' ${CC:-cc} -fsyntax-only -w -x c chain/chain.h

expect 0 '' "$REFOPS" golden -o short $FIRST then mul b=4x1x1 then add b=0.1 then pool window=2
expect 1 'stage 3, tanh, is missing' "$REFOPS" verify chain got.dst=short/dst.npy
# A maximum that starts at 0 gives what a relu before it does.
for maximum in 'pool window=2' 'reduce fn=max axes=1'; do
    SMALL="conv src=2x2x16x16 filter=2x2x1x1 then mul b=-0.5"
    "$REFOPS" golden -o signed $SMALL then $maximum then tanh >/dev/null
    "$REFOPS" golden -o from-zero $SMALL then relu then $maximum then tanh >/dev/null
    expect 1 'cause: the maximum of stage 2 starts at 0' "$REFOPS" verify signed got.dst=from-zero/dst.npy
    rm -r signed from-zero
done
expect 0 'add +\[0,3,3,3\] +b = 0.1 ' "$REFOPS" explain chain --at 0,3,1,1
expect 0 'wrote' "$REFOPS" explain chain --html page.html

# 1..4 times 2 and 1, each channel by its own b of a file; less 3; and the maximum of each pair.
printf '\x00\x00\x00\x40\x00\x00\x80\x3f' >b.bin
expect 0 'wrote' "$REFOPS" explain --html page.html pool src=1x2x2 window=1 data=ramp \
    then mul b=b.bin:2x1 then sub b=3 then pool window=2
for cell in 'pool[0,1,1]">4' 'b1[0,0]">2' 'mul1[0,0,1]">4' 'mul1[0,1,0]">3' 'sub2[0,0,0]">-1' \
    'dst[0,1,0]" data-story=1>1'; do
    expect 0 '' grep -F "<td id=\"$cell<" page.html
done
expect 0 '' grep -F $'|mul\tmul1[0,1,1]\tb1[1,0]\tb = 1\t4\t' page.html
expect 2 'too large to draw' "$REFOPS" explain --html page.html conv src=1x8x32x32 filter=8x8x3x3 then reduce fn=max

expect 2 'then reduce fn=max axes=1' "$REFOPS" golden -o no $FIRST then max axes=1

SUMS='conv src=1x1x2x2 filter=1x1x1x1 dtype=i8 src_scale=0.5'
expect 2 'stage 2: sigmoid of an integer sum needs dst_scale' "$REFOPS" golden -o no $SUMS then relu then sigmoid
expect 0 'i32' "$REFOPS" golden -o sums $SUMS then relu
expect 0 'f32' "$REFOPS" golden -o reals $SUMS dst_dtype=f32 then sigmoid

# A convention that is given to verify reaches the stages.
INT8='conv src=1x8x12x12 filter=8x8x3x3 pad=1 dtype=i8 dst_scale=900 requant=fixed_double
      then mul b=8x12x12 b_scale=0.01 dst_scale=1100 requant'
"$REFOPS" golden -o twice $INT8=fixed_double >/dev/null
"$REFOPS" golden -o once $INT8=float >/dev/null
expect 1 'FAIL' "$REFOPS" verify once got.dst=twice/dst.npy
expect 0 'PASS' "$REFOPS" verify once got.dst=twice/dst.npy requant=fixed_double

expect 2 'beside floats' "$REFOPS" golden -o no conv src=1x1x2 filter=1x1x1 bias=auto dtype=i16 dst_scale=9 then add b=3

expect 0 '1 passed' "$REFOPS" check --backend reference $CHAIN

finish
