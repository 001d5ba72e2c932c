# The minimal cases of docs/evidence/peers.md and docs/evidence/bugs.md. Their numbers were worked out by hand.
PLUGINS=$(realpath "$BUILD/plugins")
REFOPS=$(realpath "$BUILD/refops")
. "$(dirname "$0")/../../support/cli.sh"

# fails PATTERN PEER ALGORITHM CASE...
fails() {
    expect 1 "$1" "$REFOPS" check --backend "$PLUGINS/$2.so" --algo "$3" --shrink 0 --no-save "${@:4}"
}

# gives GOT RIGHT PEER ALGORITHM CASE...
gives() {
    fails "is $1, and the reference is $2[^0-9.]" "${@:3}" --runs guarded
}

# needs DEFAULT GOT RIGHT PEER ALGORITHM CASE...: it passes as declared, but not with that key=value.
needs() {
    expect 0 '1 passed, 0 failed' "$REFOPS" check --backend "$PLUGINS/$4.so" --algo "$5" \
        --no-save --runs guarded "${@:6}"
    gives "${@:2}" "$1"
}

printf '\x00\x00\x80\xff' >minus_inf.bin
printf '\x00\x00\xc0\x7f' >nan.bin
printf '\x00\x00\x80\x3f' >one.bin
printf '\x00\x00\x00\x00' >zero.bin
printf '\x01\x00\x00\x01' >2p24_plus_1.bin
printf '\x01\x02\x02' >1_2_2.bin
printf '\x03' >three.bin
{ printf '\x7e%.0s' {1..480} && printf '\x7f%.0s' {1..480}; } >tie.bin

needs max_init=infinity '-3.4028235e\+38' -inf onednn pool_direct pool src=minus_inf.bin:1x1x1 window=1
gives 0 1 onednn pool_backward_direct \
    pool_backward src=minus_inf.bin:1x1x1 dst_grad=one.bin:1x1x1 window=3 pad=1
gives 0 nan onednn elemwise_reference elemwise a=nan.bin:1 fn=sigmoid
gives nan 0 onednn elemwise_reference elemwise a=minus_inf.bin:1 fn=relu
gives 16777216 16777217 onednn pool_packed pool src=2p24_plus_1.bin:1x1x1 dtype=i32 window=1
gives 16777216 16777217 onednn conv_8bit_reference \
    conv src=three.bin:1x1x1 filter=three.bin:1x1x1 bias=2p24_plus_1.bin:1 dtype=i8 src_zero=3
gives 12 9 onednn conv_i8_packed conv src=three.bin:1x1x1x1 filter=three.bin:1x1x1x1 dtype=i8
gives 25292 24871 onednn conv_u8_packed conv src=1x8x4x2 filter=8x1x4x2 groups=8 dtype=u8 \
    filter_dtype=i8 src_zero=1 data=ramp
needs round=even 127 126 onednn pool_direct pool src=tie.bin:1x30x32 layout=nwc dtype=u8 mode=avg window=30
fails 'protected page, just past the end of src' onednn conv_u8_packed \
    conv src=1x1x2 filter=1x1x1 stride=2 dtype=u8 filter_dtype=i8

gives -inf nan xnnpack binary elemwise a=nan.bin:1 b=one.bin:1 fn=add
gives 0 nan xnnpack conv_nchw_sparse conv src=minus_inf.bin:1x1x1x1 filter=zero.bin:1x1x1x1
needs round=even 1 2 xnnpack avg_pool_u8 \
    pool src=1_2_2.bin:1x3x1 layout=nwc dtype=u8 src_zero=128 mode=avg window=2 stride=1
gives 3 1 xnnpack max_pool_dilated_padded \
    pool src=1x2x2x1 layout=nhwc window=1x2 stride=2x1 dilation=1x2 pad=0x2 pad_end=0x1 data=ramp
fails 'protected page, 16 bytes past the end of src' xnnpack conv_nchw_depthwise \
    conv src=1x2x1x1 filter=2x1x3x3 groups=2 stride=2 pad=1
fails 'past the end of src_grad|killed by signal' xnnpack deconv_below_stride \
    conv_backward_data src=1x1x1x1 filter=1x3x1x1 layout=nhwc filter_layout=ihwo stride=3x1 pad=0 pad_end=2x0
printf '\x80%.0s' {1..72} >lowest.bin
REFOPS_XNNPACK_ISA=sse2 gives -56 72 xnnpack conv_i8 conv src=lowest.bin:1x3x3x8 \
    filter=lowest.bin:8x3x3x1 groups=8 layout=nhwc dtype=i8 dst_scale=2048

finish
