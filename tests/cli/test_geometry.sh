#!/usr/bin/env bash
# conv_transpose, pad_mode and a negative pad_end, from the command line.
source "$(dirname "$0")/../support/cli.sh"

golden() { "$REFOPS" golden -o folder "$@"; }

up=(conv_transpose src=1x4x3x5 filter=4x3x3x3)
expect 0 'dst is 1x6x6x10 f32' golden "${up[@]}" stride=2 pad=1 out_pad=1 groups=2 bias=auto
expect 0 '^conv_transpose format=2 .*filter_layout=iohw' cat folder/case.txt
expect 0 '' "$REFOPS" verify folder got.dst=folder/dst.npy
expect 0 'dst is 1x3x12x20' golden "${up[@]}" stride=4 pad=same --format c
expect 0 'CONV_OUT_PAD_W 1$' grep OUT_PAD_W folder/folder.h
expect 0 'dst is 1x1x5x7x4' golden conv_transpose src=1x1x3x5x4 layout=nchw4c channels=2 \
    filter=1x1x3x3x4x4 filter_layout=oihw4i4o out_channels=3
expect 2 'out_pad: 2 on axis h.*less than the stride' golden "${up[@]}" stride=2 out_pad=2
expect 2 'padding shortens the output' golden "${up[@]}" pad=3
expect 2 'i counts those of all groups' golden conv_transpose src=1x3x3x5 filter=4x3x3x3
expect 2 'out_pad: conv does not take' golden conv src=1x1x5 filter=1x1x3 out_pad=1

# 60 pixels meet 27 weights each, whatever the stride.
expect 0 wrote golden "${up[@]}" stride=3 --max-terms 1620
expect 2 'sums 1620 terms' golden "${up[@]}" stride=3 --max-terms 1619

# A gradient has the terms of its forward pass: 64 * 768 * 14 * 14 outputs of 3 * 16 * 16 here, and
# one for each pixel in the pooling. Only the plain loops try each weight for each pixel.
patches=(conv_backward_data src=64x3x224x224 filter=768x3x16x16 stride=16)
expect 2 'sums 7398752256 terms' golden "${patches[@]}" --max-terms 1
expect 2 'sums 1894080577536 terms' golden "${patches[@]}" --plain
expect 2 'sums 8388608 terms' golden pool_backward src=2x64x256x256 window=256 --max-terms 1
expect 2 'sums 8388608 terms' golden adaptive_pool_backward src=2x64x256x256 out=1 --max-terms 1
expect 2 'sums 549764202496 terms' golden pool_backward src=2x64x256x256 window=256 --plain --max-terms 1

layer=(conv src=1x1x3 filter=1x1x3)
expect 2 'reflect needs 4 pixels' golden "${layer[@]}" pad=3 pad_mode=reflect
expect 0 wrote golden "${layer[@]}" pad=3 pad_mode=circular
expect 2 'circular needs 4 pixels' golden "${layer[@]}" pad_end=4 pad_mode=circular
expect 2 'ceil=1 would read past the cut' golden pool src=1x1x9 window=2 pad_end=-1 ceil=1
expect 0 wrote golden "${layer[@]}" pad=1 pad_end=-1
expect 0 'format=2' cat folder/case.txt
expect 0 wrote golden "${layer[@]}" pad=1 pad_mode=zeros
expect 0 'format=1' cat folder/case.txt
expect 0 'may store the gradient' "$REFOPS" explain conv_backward_data src=1x1x4 filter=1x1x2 pad=1 \
    pad_mode=reflect dtype=bf16 data=normal --at 0,0,1
finish
