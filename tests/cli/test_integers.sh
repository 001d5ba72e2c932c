#!/usr/bin/env bash
# i16, 4-bit filters and quantised functions, through the commands.
source "$(dirname "$0")/../support/cli.sh"

# 1 * 2 - 10 * 1 - 100 * 8, with the weights packed as f2 08.
printf '\x01\x0a\x64' >x.bin
printf '\xf2\x08' >w.bin
DOT='conv src=x.bin:1x3x1 dtype=i8'
expect 0 '' "$REFOPS" golden -o dot --format npy,c,hex,bin $DOT filter=w.bin:1x3x1 filter_dtype=i4
expect 0 ' -808' "$REFOPS" show dot/dst.npy
expect 0 '' cmp w.bin dot/filter.bin
expect 0 $'^f2\n08$' cat dot/filter.hex
expect 0 'uint8_t dot_filter\[2\] = .*242, 8,' cat dot/dot.h
expect 0 '02 ff f8$' bash -c 'tail -c 3 dot/filter.npy | od -An -tx1'
for file in npy bin hex; do
    expect 0 'i4.* 2.* -1.* -8' "$REFOPS" show "dot/filter.$file"
done
expect 0 'format=2' cat dot/case.txt
expect 0 'PASS' "$REFOPS" verify dot got.dst=dot/dst.npy
expect 0 'filter\[0,2,0\] +2 +-8 +-800' "$REFOPS" explain dot --at 0,0,0
expect 0 '1 passed' "$REFOPS" check --backend reference $DOT filter=w.bin:1x3x1 filter_dtype=i4
expect 2 'element \[0,1,0\], -1, is not a value of u4' "$REFOPS" golden -o no $DOT filter=dot/filter.npy filter_dtype=u4
expect 2 'needs 2 bytes, with two elements in each' "$REFOPS" golden -o no $DOT filter=x.bin:1x3x1 filter_dtype=i4
expect 2 'dtype' "$REFOPS" golden -o no pool src=1x1x4 window=2 dtype=i4

# The same weights as NumPy saves ml_dtypes.int4: void bytes, without sign extension.
head -c -3 dot/filter.npy | LC_ALL=C sed 's/|i1/<V1/' >void_header
printf '\x02\x0f\x08' | cat void_header - >void.npy
printf '\x02\x38\x08' | cat void_header - >no_nibbles.npy
expect 0 'PASS' "$REFOPS" verify $DOT filter=void.npy filter_dtype=i4 got.dst=dot/dst.npy
expect 0 '' "$REFOPS" golden -o unsigned $DOT filter=void.npy filter_dtype=u4
expect 0 ' 952' "$REFOPS" show unsigned/dst.npy
expect 2 'holds bytes' "$REFOPS" golden -o no $DOT filter=void.npy
expect 2 '56, is not a value of i4' "$REFOPS" golden -o no $DOT filter=no_nibbles.npy filter_dtype=i4

# Beside fp8, int8 may be weights or bits. The pixels are 1, 2 and 4.
printf '\x38\x40\x48' >fp8.bin
FP8='conv src=fp8.bin:1x3x1 dtype=f8e4m3 dst_dtype=f32 filter=dot/filter.npy'
expect 2 'filter: .*holds bytes' "$REFOPS" golden -o no $FP8
expect 0 '' "$REFOPS" golden -o weights $FP8 filter_dtype=i8
expect 0 ' -32' "$REFOPS" show weights/dst.npy
expect 0 '' "$REFOPS" golden -o bits $FP8 filter_dtype=f8e4m3
expect 0 ' nan' "$REFOPS" show bits/dst.npy
expect 2 'the stage takes no scales' "$REFOPS" golden -o no $FP8 filter_dtype=i8 then relu dst_scale=2

WIDE='conv src=1x5x6x6 filter=4x5x3x3 bias=auto dtype=i16'
expect 0 'i64' "$REFOPS" golden -o sums $WIDE
expect 0 'filter_dtype=i8 bias_dtype=i64 dst_dtype=i64' cat sums/case.txt
FILES='conv src=sums/src.npy filter=sums/filter.npy bias=sums/bias.npy'
expect 0 'PASS' "$REFOPS" verify $FILES got.dst=sums/dst.npy
expect 0 '' "$REFOPS" golden -o cut $FILES dst_scale=777 requant=fixed_double
expect 0 'R = min\(M / 2\^16, 32767\), ties up = 21592' "$REFOPS" explain cut --at 0,0,0,0
expect 1 'cause: the multiplier is cut to 16 bits' "$REFOPS" verify $FILES dst_scale=777 got.dst=cut/dst.npy
expect 0 'PASS' "$REFOPS" verify $FILES dst_scale=777 requant=fixed got.dst=cut/dst.npy
expect 2 'it must be -31 to 14' "$REFOPS" golden -o no $WIDE multiplier=1073741824 shift=15
expect 2 'dst: its dtype is i64' "$REFOPS" golden -o no $WIDE dst_scale=2 dst_dtype=i64
expect 2 'i64 cannot be passed to a stage' "$REFOPS" golden -o no $WIDE then relu
expect 0 'i32' "$REFOPS" golden -o narrowed $WIDE dst_dtype=i32 then relu
expect 2 'bias: its dtype is i64' "$REFOPS" golden -o no conv src=1x1x3 filter=1x1x1 bias=1 dtype=i8 bias_dtype=i64
expect 2 'is not exactly a value of i8' "$REFOPS" golden -o no conv src=sums/src.npy filter=4x5x1x1 dtype=i8
expect 2 'holds i16, and the case is of floats' "$REFOPS" golden -o no conv src=sums/src.npy filter=4x5x1x1 dtype=f32

ADD='elemwise a=9x31 b=31 fn=add dtype=i8 a_scale=0.02 a_zero=-3 dst_scale=0.05 dst_zero=4'
expect 0 '' "$REFOPS" golden -o add --format c $ADD b_scale=0.03 b_zero=11 requant=fixed_double
expect 0 'format=2 .*b_scale=0.03 b_zero=11' cat add/case.txt
expect 0 'B_ZERO 11' cat add/add.h
expect 0 'PASS' "$REFOPS" verify add got.dst=add/dst.npy --plain
expect 0 'b - b_zero, shifted left' "$REFOPS" explain add --at 0,0
expect 0 '' "$REFOPS" golden -o one_scale $ADD b_zero=11 requant=fixed_double
expect 1 'cause: a_scale serves b too' "$REFOPS" verify add got.dst=one_scale/dst.npy
expect 2 'scales and zero points are for i8, u8 and i16' "$REFOPS" golden -o no elemwise a=3 fn=relu a_scale=2
expect 2 'a_zero: 200 is no i8 value' "$REFOPS" golden -o no elemwise a=3 fn=relu dtype=i8 a_zero=200
expect 2 'fixed_double has no tanh' "$REFOPS" golden -o no elemwise a=3 fn=tanh dtype=i8 a_scale=0.1 requant=fixed_double

# A chain gives what its operators give one after the other.
FIRST='conv src=1x3x6x6 filter=4x3x3x3 dtype=i8 dst_scale=700 dst_zero=5'
SECOND='b_scale=300 b_zero=-2 dst_scale=900 dst_zero=1'
expect 0 '' "$REFOPS" golden -o chain $FIRST then add b=4x1x1 $SECOND
expect 0 '' "$REFOPS" golden -o first $FIRST
expect 0 '' "$REFOPS" golden -o second elemwise a=first/dst.npy b=chain/b1.npy fn=add a_scale=700 a_zero=5 $SECOND
expect 0 '' cmp chain/dst.npy second/dst.npy
expect 0 'PASS' "$REFOPS" verify chain got.dst=second/dst.npy
expect 0 'add ' "$REFOPS" explain chain --at 0,1,2,3
expect 2 'the result so far has the scale 700' "$REFOPS" golden -o no $FIRST then relu a_scale=2
expect 2 'a_scale is missing' "$REFOPS" golden -o no pool src=1x1x4 window=2 dtype=i8 then tanh dst_scale=0.01
expect 0 '' "$REFOPS" golden -o pooled pool src=1x1x4 window=2 dtype=i8 src_scale=0.25 then tanh dst_scale=0.01
expect 0 'then tanh .*a_scale=0.25' cat pooled/case.txt

printf '\x1c\0\0\0TFL3' >model.tflite
expect 2 'refops.import_tflite' "$REFOPS" import model.tflite
touch model.onnx
expect 2 'refops.import_onnx' "$REFOPS" import model.onnx

finish
