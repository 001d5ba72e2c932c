#!/usr/bin/env bash
# explain and show as commands. Expected numbers are worked out by hand from data=ramp.
source "$(dirname "$0")/../support/cli.sh"

explain() { "$REFOPS" explain "$@"; }
show() { "$REFOPS" show "$@"; }
golden() { "$REFOPS" golden -o "$@" >/dev/null; }
rows() { explain "$@" | grep -c '^ *[0-9][0-9]*  src\['; }
small=(conv src=1x1x3x3 filter=1x1x2x2 data=ramp)

# 5*1 + 6*2 + 8*3 + 9*4, however the coordinates are spelt
for at in 0,0,1,1 '(0, 0, 1, 1)' 'dst[0,0,1,1]' '0 0 1 1'; do
    expect 0 'dst\[0,0,1,1\] = 77; accepted: only 77' explain --at "$at" "${small[@]}"
done
expect 0 'h=-1 +\[\.\] +\[\.\] +\. .* 0 +\[\.\] +\[1\] +2 ' explain --at 0,0,0,0 "${small[@]}" pad=1
expect 0 '\[1\] +2 +\[3\].* 4 +5 +6.*\[7\] +8 +\[9\]' explain --at 0,0,0,0 "${small[@]}" dilation=2
expect 0 '\[4\] +\[\.\] +\[~\].*past.*divisor is 2' \
    explain --at 0,0,2 pool src=1x1x4 mode=avg window=3 stride=2 pad=1 ceil=1 data=ramp
expect 0 'winner is src\[0,0,1,1\] = 6.*index\[0,0,0,0\] = 5' \
    explain --at 0,0,0,0 pool src=1x1x4x4 window=2 index=image data=ramp
expect 0 'no window has a tap here.*= 0; accepted: only 0' \
    explain --at 0,0,2 pool_backward src=1x1x3 window=2 data=ramp
# 37 / 8 = 4.625; the multiplier is 2^30 * 2^(-2 - 31), and 37 / 2 rounds up to 19
expect 0 'sum = 37.*M = multiplier = 1073741824.*s = shift = -2.*up = 19.*away = 5' \
    explain --at 0,0,0,0 "${small[@]}" dtype=i8 dst_scale=8 requant=fixed_double
expect 0 'M = multiplier = 2000000000[^0-9]' \
    explain --at 0,0,0,0 "${small[@]}" dtype=i8 multiplier=2000000000 shift=-3
expect 0 'sum is S = 37.*rounds every step' explain --at 0,0,0,0 "${small[@]}" math=sequential
expect 0 'misread its inputs' explain --at 0,0,0,0 conv src=1x1x3x3 filter=1x1x2x2 data=normal operands=tf32
expect 0 'whole tile' explain --at 0,0,0,0 conv src=1x1x3x3 filter=1x1x3x3 transform=winograd4
expect 0 'f16 sum' explain --at 0,0,0,0 "${small[@]}" acc=f16

# Long sums, and cases far too large to compute whole
long=(--at 0,0,0,0 conv src=1x40x3x3 filter=1x40x3x3)
expect 0 '^16$' rows "${long[@]}"
expect 0 '344 more' explain "${long[@]}"
expect 0 '^360$' rows --all "${long[@]}"
expect 0 'every term of all 9 convolutions' explain convpool src=1x1x4x4 filter=1x1x2x2 pool_window=3
expect 0 '^36$' rows --all convpool src=1x1x4x4 filter=1x1x2x2 pool_window=3
expect 0 '= 1; accepted' explain --at 0,0,1000000,1000000 conv src=1x1x1x1 filter=1x1x1x1 pad=1000000 data=ramp
expect 2 'one element sums 360 terms' explain --max-terms 100 "${long[@]}"

# Results. The flipped filter gives 5*4 + 6*3 + 8*2 + 9*1, and is off by 14 everywhere.
golden case "${small[@]}"
golden flipped "${small[@]}" flip=1
expect 0 'only 77$' explain --at 0,0,1,1 case
expect 2 'name an element of dst \(n=1 c=1 h=2 w=2\)' explain case
expect 0 'got.dst\[0,0,1,1\] = 77 is accepted' explain --at 0,0,1,1 case got.dst=case/dst.npy
expect 2 'no result is wrong' explain case got.dst=case/dst.npy
cp flipped/dst.npy case/got.dst.npy
expect 0 '= 63 is WRONG.*14 below the interval' explain --at 0,0,1,1 case
expect 0 'dst\[0,0,0,0\], the worst result.*= 23 is WRONG' explain case
expect 0 'f16 sum' explain --at 0,0,1,1 case acc=f16
golden first pool src=1x1x8 window=8 index=image data=ties
golden last pool src=1x1x8 window=8 index=image data=ties ties=last
expect 0 'got.index.* is WRONG' explain first got.index=last/index.npy
expect 0 'another maximum.*got.index.* is accepted' explain first got.index=last/index.npy ties=any

for at in 0,0,1 0,0,1,1,0 0,0,-1,0 0,0,1.5,0 x 0,,0,0; do
    expect 2 'give 4 coordinates.*n=1 c=1 h=2 w=2' explain --at "$at" case
done
expect 2 'axis 3 of 4, which runs from 0 to 1' explain --at 0,0,2,0 case
expect 2 'runs from 0 to 1' explain --at 0,0,99999999999999999999,0 case
expect 2 'not a range' explain --at 0,0,:,0 case
expect 2 'one folder' explain --at 0,0,0,0 case flipped
expect 2 'needs a folder or a case' explain --at 0
printf '\xff\xff\xff\x7f' >largest.bin # (2^31 - 1)^2 is no double
expect 2 ' 4611686014132420609 .*overflows i32' \
    explain conv src=largest.bin:1x1x1 filter=largest.bin:1x1x1 dtype=i32

expect 0 'wrote page.html' explain --html page.html case
expect 1 '^$' grep -E 'https?:|src=["/]|href=' page.html
expect 2 'must end in .html' explain --html case/src.npy case
expect 2 'missing/page.html: No such file' explain --html missing/page.html case
expect 2 'too large to draw: src has 150528 cells' explain --html big.html conv src=1x3x224x224 filter=64x3x7x7
expect 2 'too large to draw: it has 589824 terms' explain --html big.html conv src=1x16x16x16 filter=16x16x3x3 pad=1
expect 1 '' test -e big.html

# show: the same logical values in every layout and dtype
plane='\[0,3,h,w\].*h=0 +19 +20 +21.* 1 +22 +23 +24$'
for form in 'src=1x4x2x3' 'src=1x2x3x4 layout=nhwc dtype=f16' 'src=1x2x2x3x2 layout=nchw2c dtype=bf16' \
    'src=1x2x3x1x4 layout=chwn4 dtype=i8'; do
    golden shown --format hex,bin pool $form window=1 data=ramp
    expect 0 "n=1 c=4 h=2 w=3.*$plane" show shown/src.npy
    expect 0 "$plane" show shown/dst.hi.npy --at 0,3
    cp shown/dst.bin shown/got.dst.bin
    expect 0 "n=1 c=4 h=2 w=3.*$plane" show shown/got.dst.bin
    expect 0 "n=1 c=4 h=2 w=3.*$plane" show shown/src.hex
done
echo 01 02 >shown/got.dst.hex
expect 2 'element 2 is missing' show shown/got.dst.hex
expect 2 'raise it with --max-memory' show shown/src.hex --max-memory 8
for file in shown/got.dst.hex shown/got.dst.bin; do
    expect 2 "no folder; name a result as got.dst=$file" explain shown $file
done
golden shown conv src=1x2x3x4 filter=2x1x2x3x2 layout=nhwc dtype=bf16 data=ramp
expect 0 'bf16, o=2 i=2 h=2 w=3.*\[1,1,h,w\].*19 +20 +21' show shown/filter.npy
cp shown/src.npy alone.npy
expect 0 'u16, 1x2x3x4.*16256' show alone.npy
expect 0 "$plane" show alone.npy layout=nhwc dtype=bfloat16
tail -c 48 alone.npy >alone.bin
expect 0 'w=1 +2.*h=1 +23 +24$' show alone.bin:1x2x3x4 layout=nhwc dtype=bf16 --at 0,3,1,1:
expect 2 'alone.bin' show alone.bin:1x2x3x4
expect 2 'x.bin:SHAPE' show alone.bin
expect 2 'layout=nchw4c needs 5' show alone.npy layout=nchw4c
expect 2 "'f9' is none of f32" show alone.npy dtype=f9
expect 2 'No such file' show missing.npy
expect 2 'needs a file' show
golden wide elemwise a=100 fn=identity data=ramp
expect 0 ' 9 +\.\.\. +98 +99 +100.*abridged' show wide/a.npy
expect 0 ' 50 +51 .* 100$' show --all wide/a.npy

# 0.5 * 0.25 / 2.5 = 0.05 = 0.8 * 2^-4, and 0.8 * 2^31 = 1717986918.4.
int8='conv src=1x1x3 filter=1x1x2 dtype=i8 src_zero=3 data=ramp'
expect 0 'loses the zero point 3.*dst_scale = 0.05\..*m = 0.8 \* 2\^-4.*= 1717986918.40, rounded.*= 1717986918' \
    explain --at 0,0,0 $int8 src_scale=0.5 filter_scale=0.25 dst_scale=2.5 requant=fixed_double
expect 0 'both become 0' explain --at 0,0,0 $int8 dst_scale=1e12 requant=fixed_single
expect 0 'stand for the scale .* = 0.125\.' explain --at 0,0,0 $int8 multiplier=1073741824 shift=-2

# dst[0,1,1,2] of 2 channels and 3 columns is at (1 * 3 + 2) * 2 + 1 with channels last.
golden last pool src=1x2x3x2 layout=nhwc window=1 dtype=u8 data=ramp
expect 0 'Stored as nhwc, it is at offset 11\.' explain --at 0,1,1,2 last
expect 0 'Stored as nchw2c, it is at offset 15\.' explain --at 0,3,0,1 pool src=1x2x2x3x2 layout=nchw2c window=1
{ tail -c 12 last/dst.npy | head -c 11 && printf '\0'; } >last/got.dst.bin
expect 1 'n,c,h,w +offset +got .*0,1,1,2 +11 +0 +12 ' "$REFOPS" verify last

finish
