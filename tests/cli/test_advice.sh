#!/usr/bin/env bash
# What a message says would fit does fit, and means what was asked for.
source "$(dirname "$0")/../support/cli.sh"
golden() { "$REFOPS" golden -o out "$@"; }

# The nearest word in spelling would be the opposite padding, and relu without its bound.
small=(conv src=1x4x6x6 filter=8x4x3x3)
expect 2 'Did you mean same\?' golden "${small[@]}" pad=SAME_UPPER
expect 2 'Did you mean clamp_min=0 clamp_max=6' golden "${small[@]}" act=relu6
expect 2 'Did you mean avg, .*avg_exclude_pad\?' golden pool src=1x1x4 window=2 mode=average
expect 2 'it takes identity, relu, [a-z0-9_, ]*$' golden "${small[@]}" act=average

expect 2 'src_zero: .* src is f32' golden "${small[@]}" src_zero=1
expect 2 'filter_zero: a backward' golden conv_backward_data "${small[@]:1}" dtype=i8 filter_zero=1

expect 2 'filter_layout=oihw would fit' golden conv src=1x6x6x4 layout=nhwc filter=8x4x3x3
expect 2 'filter_layout=hwio would fit' golden conv src=1x6x6x4 layout=nhwc filter=3x3x4x8
expect 2 'groups=2; else try filter_layout=ohwi$' golden conv src=1x6x9x9 filter=8x3x3x6
expect 2 'give groups=4$' golden conv src=1x4x6x6 filter=8x1x3x3

# Three outputs of three taps at stride 2 cover 7 pixels, and an eighth may go unread.
transposed=(conv_backward_data dst_grad=1x1x3 filter=1x2x3 stride=2)
for size in 6 9; do
    expect 2 "src: $size on axis w .* 7 to 8 would fit" golden "${transposed[@]}" src=1x2x$size
done
for size in 7 8; do
    expect 0 wrote golden "${transposed[@]}" src=1x2x$size
done
expect 2 'a src of 5 to 6 would fit' golden "${transposed[@]}" src=1x2x7 pad=same
expect 2 'a src of 5 would fit' golden "${transposed[@]::3}" src=1x2x6 dilation=2 pad=1

# A right result looks wrong once an allowance has changed the generated inputs.
deep=(conv src=1x64x4x4 filter=2x64x3x3)
expect 0 wrote golden "${deep[@]}"
expect 1 'note: generated inputs depend on acc' "$REFOPS" verify "${deep[@]}" acc=f16 got.dst=out/dst.npy
expect 0 PASS "$REFOPS" verify out acc=f16 got.dst=out/dst.npy
expect 2 '^refops: [^:]*: this is no folder; .* got.dst=out/dst.npy$' "$REFOPS" verify out out/dst.npy

# A long sum in f16 gets intervals that hold 0, unless the data is made to be exact.
expect 0 wrote golden "${deep[@]}" dtype=f16 acc=f16 data=normal
head -c 16 /dev/zero >zeros.bin
expect 0 'warning: this pass says little' "$REFOPS" verify out got.dst=zeros.bin
pooled=(convpool "${deep[@]:1}" pool_window=2 pool_pad=1 dtype=f16 data=normal)
expect 0 wrote golden "${pooled[@]}" acc=f16 then relu
expect 0 'warning: this pass says little' "$REFOPS" verify out got.dst=out/dst.npy
expect 0 wrote golden "${pooled[@]}" then relu
expect 0 'unjudged$' "$REFOPS" verify out got.dst=out/dst.npy
expect 0 wrote golden "${deep[@]}" data=normal
expect 0 'unjudged$' "$REFOPS" verify out got.dst=out/dst.npy

# The search for an empty window is refused before it starts, not after 2^31 steps.
expect 2 'dilation: .*2\^24' golden pool src=1x1x2000000000 window=2 stride=1 dilation=2000000001 pad=2000000001
finish
