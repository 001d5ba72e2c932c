# refops import. Each expected case was worked out from the other tool's flags and formulas.
source "$(dirname "$0")/../support/cli.sh"
import() { "$REFOPS" import "$@"; }
# gives 'TEXT' CASE...
gives() {
    expect 0 '^$' diff <(import "$1" 2>&1 || echo failed) <(printf '%s\n' "${@:2}")
}
refuses() { expect 2 "^refops: not imported: .*$2" import "$1"; }

gives 'MIOpenDriver conv -F 1' 'conv src=100x3x32x32 filter=32x3x3x3'
gives './bin/MIOpenDriver convfp16 -n 8 -c 64 -H 56 -W 50 -k 32 -y 3 -x 5 -p 1 -q 2 -u 2 -v 1 -l 1 -j 3 -m conv -g 2 -F 1 -t 1 -b 1' \
    'conv src=8x64x56x50 filter=32x32x3x5 bias=32 stride=2x1 dilation=1x3 pad=1x2 groups=2 dtype=f16'
SMALL='-n 1 -c 2 -H 5 -W 5 -k 4'
forward='conv src=1x2x5x5 filter=4x2x3x3'
data='conv_backward_data src=1x2x5x5 dst_grad=1x4x3x3 filter=4x2x3x3'
filter='conv_backward_filter src=1x2x5x5 dst_grad=1x4x3x3 filter=4x2x3x3'
gives "conv $SMALL" "$forward" "$data" "$filter"
gives "conv $SMALL --forw 5" "$forward" "$filter"
gives "convbfp16 $SMALL -F 2" "$data dtype=bf16"
gives "convint8 $SMALL -F 1" "$forward dtype=i8 filter_dtype=i8 dst_dtype=i32"
gives "conv $SMALL -F 1 --in_layout NHWC --fil_layout NHWC --out_layout NHWC" \
    'conv src=1x5x5x2 filter=4x3x3x2 layout=nhwc'
gives "conv $SMALL -F 1 -I NHWC" \
    'conv src=1x5x5x2 filter=4x2x3x3 layout=nhwc dst_layout=nchw filter_layout=oihw'
gives "conv $SMALL --in_d 7 --fil_d 2 --pad_d 1 --conv_stride_d 3 --spatial_dim 3 -F 1" \
    'conv src=1x2x7x5x5 filter=4x2x2x3x3 stride=3x1x1 pad=1x0x0'
gives "conv $SMALL -F 1 -z same -y 4 -x 5 -v 2" 'conv src=1x2x5x5 filter=4x2x4x5 stride=1x2 pad=1x2'
gives "conv $SMALL -F 1 -z valid -p 2" "$forward"
# (5 - 1) * 2 + 3 - 2 * 1, and one more row.
gives "conv $SMALL -m trans -u 2 -v 2 -p 1 -q 1 -Y 1 -g 2 -F 3" \
    'conv_backward_data src=1x4x10x9 dst_grad=1x2x5x5 filter=2x2x3x3 stride=2 pad=1 groups=2' \
    'conv src=1x4x10x9 filter=2x2x3x3 stride=2 pad=1 groups=2'

gives 'poolfp16 -M 0 -n 1 -c 2 -H 9 -W 8 -y 3 -x 2 -p 1 -q 0 -v 3 -u 2 -m avg -F 1 -t 1' \
    'pool src=1x2x9x8 mode=avg_exclude_pad window=3x2 stride=3x2 pad=1x0 dtype=f16'
gives 'pool --input 1x2x4x5,40x1x10x2 -m avg_in -F 2' \
    'pool_backward src=1x4x5x2 dst_grad=1x2x3x2 layout=nhwc mode=avg window=3 stride=1'
gives 'pool -W 1x2x4x5x6,NCDHW -Z 2 -s 2 -F 1' 'pool src=1x2x4x5x6 mode=max window=2x3x3 stride=2x1x1'
gives 'MIOpenDriver pool' 'pool src=100x3x32x32 mode=max window=3 stride=1' \
    'pool_backward src=100x3x32x32 dst_grad=100x3x30x30 mode=max window=3 stride=1'

refuses 'MIOpenDriver bnorm -n 1' 'bnorm has no case'
refuses 'MIOpenDriver convfp8 -n 1' 'convfp8 has no case'
refuses 'conv -r 1' '--pad_val'
refuses 'conv -Z 1 -L 4' '--tensor_vect'
refuses 'conv --in_cast_type fp8' 'in_cast_type .* no case expresses it'
refuses 'conv --newer_flag 1' "'--newer_flag' is not a flag"
gives "conv $SMALL -F 1 -t 1 -M 0" "$forward operands=tf32"
gives "conv $SMALL -F 1 -M 1 -S 85 -N 1 -J 1 --tuning_policy 3 --gpubuffer_check 1 -U -1" "$forward"
gives "convfp16 $SMALL -F 1 -M 0" "$forward dtype=f16"
refuses 'conv -M 2' 'math_type'
refuses 'conv -n 1 -c' "'-c' has no value"
refuses 'conv -n $N' 'batchsize .* not a whole number'
refuses 'conv -H 99999999999999999999' 'in_h'
refuses 'conv -F 8' 'forw'
refuses 'conv -g 2' '2 groups do not divide 3'
refuses 'conv -H 2' 'no output'
refuses 'conv -b 1 -F 2' 'gradient of the bias'
gives "conv $SMALL -b 1 -F 4" "$filter" 'reduce a=1x4x3x3 fn=sum axes=0,2,3'
refuses 'pool -W 1x2x4x5 -D 1x2x4x5,NHWC' 'beside --input'
refuses 'pool -z same' 'pad_mode'
refuses 'pool --input 1x2x4x5,48x24x6x1' 'not dense'

TEST='--input 1, 2, 5, 5 --weights 4, 2, 3, 3 --pads_strides_dilations 0 0 1 1 1 1'
gives "bin/test_conv2d --float --cmode conv --pmode default $TEST --verbose" "$forward" "$data" "$filter"
gives "test_conv2d --int8 --output_type int32 $TEST" "$forward dtype=i8 filter_dtype=i8 dst_dtype=i32"
gives 'test_conv3d --half --group-count 2 --disable-backward-data --disable-backward-weights --input 1 4 6 7 8 --weights 6 2 1 2 3 --pads_strides_dilations 0 1 2 3 2 1 1 2 1' \
    'conv src=1x4x6x7x8 filter=6x2x1x2x3 stride=3x2x1 dilation=1x2x1 pad=0x1x2 groups=2 dtype=f16'
gives 'test_immed_conv2d --batch_size 1 --input_channels 2 --output_channels 4 --spatial_dim_elements 5 5 --filter_dims 3 3 --pads_strides_dilations 0 0 1 1 1 1 --disable-forward' "$data" "$filter"
# The test makes the padding 2 - 1, so the output is (5 - 1) * 2 + 3 - 2 long.
gives 'test_conv2d --cmode trans --input 1 2 5 5 --weights 2 4 3 3 --pads_strides_dilations 0 0 2 2 1 1 --disable-backward-data --disable-backward-weights' \
    'conv_backward_data src=1x4x9x9 dst_grad=1x2x5x5 filter=2x4x3x3 stride=2 pad=1'
gives 'test_pooling2d --float --mode miopenPoolingAverage --input 1 2 9 8 --lens 3 2 --strides 3 2 --pads 1 0' \
    'pool src=1x2x9x8 mode=avg_exclude_pad window=3x2 stride=3x2 pad=1x0' \
    'pool_backward src=1x2x9x8 dst_grad=1x2x3x4 mode=avg_exclude_pad window=3x2 stride=3x2 pad=1x0'
refuses 'test_conv2d --input 1 2 5 5 --weights 4 2 3 3' 'needs --pads_strides_dilations with 6'
refuses "test_conv2d $TEST --group-count 2" 'does not fit'
refuses "test_conv2d $TEST --double" "'--double' is not an option"

# Without --dir a convolution has an f32 bias, and the batch is 2.
gives 'ic3ih227oc96oh55kh11sh4n"alexnet:conv1"' 'conv src=2x3x227x227 filter=96x3x11x11 bias=96 stride=4'
gives '--conv --dir=FWD_I g2mb1_ic8ih10iw9_oc4_kh3kw1_dh1ph2' \
    'conv src=1x8x10x9 filter=4x4x3x1 dilation=2x1 pad=2x0 groups=2'
# Padding deduced from the output: (112 - 1) * 2 + 7 - 224 = 5, so 2 before and 3 after.
gives '--dir=FWD_D mb1ic3ih224oc8oh112kh7sh2' 'conv src=1x3x224x224 filter=8x3x7x7 stride=2 pad=2 pad_end=3'
gives '--dir=FWD_D mb1ic3ih56oc8oh28kh1sh2ph0' 'conv src=1x3x56x56 filter=8x3x1x1 stride=2'
gives '--dir=FWD_I --mb=0,5 --dt=bf16:bf16:f32 ic1id4oc1kd2' \
    'conv src=2x1x4x4x4 filter=1x1x2x2x2 dtype=bf16 dst_dtype=f32' \
    'conv src=5x1x4x4x4 filter=1x1x2x2x2 dtype=bf16 dst_dtype=f32'
gives '--dir=FWD_I --stag=aBx8b --wtag=ABcd8b8a --dtag=axb mb1ic8ih4oc16kh3' \
    'conv src=1x1x4x4x8 filter=2x1x3x3x8x8 layout=nchw8c dst_layout=nhwc filter_layout=oihw8i8o'
gives '--dir=FWD_I --attr-post-ops=sum+relu+clip:0:6 --attr-fpmath=tf32 mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 residual=1x2x3 act=relu clamp_min=0 clamp_max=6 operands=tf32'
gives '--deconv --dir=FWD_I --wtag=abx mb1ic8ih4oc4kh3sh2' \
    'conv_backward_data src=1x4x9x9 dst_grad=1x8x4x4 filter=4x8x3x3 filter_layout=iohw stride=2'
gives '--deconv --dir=FWD_I --wtag=abx --attr-post-ops=relu mb1ic8ih4oc4oh8kh3sh2ph1' \
    'conv_transpose src=1x8x4x4 filter=4x8x3x3 filter_layout=oihw stride=2 pad=1 out_pad=1 act=relu'
gives '--deconv --dir=FWD_I --dt=u8:s8:u8 g2mb1ic8iw4oc6kw3' \
    'conv_transpose src=1x8x4 filter=8x3x3 filter_scale=1 groups=2 dtype=u8 filter_dtype=i8 dst_dtype=u8 src_scale=1 dst_scale=1'
gives '--conv --dir=FWD_I mb1ic1iw9oc1ow2kw3pw0' 'conv src=1x1x9 filter=1x1x3 pad=0 pad_end=-5'
gives '--pool --alg=avg_p,avg_np mb1ic8ih6oh3kh3sh2ph0' \
    'pool src=1x8x6x6 mode=avg window=3 stride=2 pad=0 pad_end=1' \
    'pool src=1x8x6x6 mode=avg_exclude_pad window=3 stride=2 pad=0 pad_end=1'

gives '--dt=u8:s8:f32 --attr-scales=src:common:0.25+wei:per_oc --attr-zero-points=src:common:2 mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 bias=2 dtype=u8 filter_dtype=i8 dst_dtype=f32 src_scale=0.25 src_zero=2 per_channel=1'
gives '--dir=FWD_I --dt=u8:s8:u8 --attr-scales=dst:common:2 --attr-post-ops=sum:0.5+relu mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 filter_scale=1 dtype=u8 filter_dtype=i8 dst_dtype=u8 src_scale=1 dst_scale=2 then div b=0.5 then add b=2x3 b_dtype=u8 then mul b=0.5 then relu'
gives '--dir=FWD_I --dt=f8_e5m2:f8_e4m3:bf16 mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 dtype=f8e5m2 filter_dtype=f8e4m3 dst_dtype=bf16'
refuses '--conv --attr-scales=dst:per_oc ic1ih3oc1kh3' '--attr-scales'
refuses '--dir=FWD_I --dt=u8:s8:u8 --bia-dt=s32 --attr-scales=wei:per_oc ic1ih3oc1kh3' 'adds it after the scales'
gives '--dir=FWD_I --attr-post-ops=sum+relu:0.1+mul:bf16:per_oc+linear:2:0.5+clip:0:6+swish:1 mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 residual=1x2x3 then leaky_relu alpha=0.1 then mul b=2x1 b_dtype=bf16 then mul b=2 then add b=0.5 then clamp clamp_min=0 clamp_max=6 then silu'
refuses '--conv --attr-post-ops=swish:0.5 ic1ih3oc1kh3' '--attr-post-ops=swish:0.5'
refuses '--conv --attr-post-ops=relu+sum:0.3 ic1ih3oc1kh3' '--attr-post-ops=relu.sum'
gives '--dir=FWD_I --dt=bf16 --attr-post-ops=sum:1.0:0:f16+relu mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 residual=1x2x3 act=relu dtype=bf16 residual_dtype=f16'
gives '--dir=FWD_B,FWD_I --dt=bf16 --bia-dt=bf16 mb1ic1iw5oc2kw3' \
    'conv src=1x1x5 filter=2x1x3 bias=2 dtype=bf16 bias_dtype=f32' 'conv src=1x1x5 filter=2x1x3 bias=2 dtype=bf16'
# (3 - 1) + 7 - 3 = 6 cells of padding, and w repeats h.
gives '--pool mb1ic8_ih3oh3_kh3ph1_dh2dw2' 'pool src=1x8x3x3 mode=max window=3 stride=1 dilation=3 pad=1 pad_end=5'
refuses '--conv --dt=f64 ic1ih3oc1kh3' '--dt=f64'
gives '--conv --cfg=u8s8u8 mb1ic1iw3oc1kw3' \
    'conv src=1x1x3 filter=1x1x3 bias=1 filter_scale=1 dtype=u8 filter_dtype=i8 bias_dtype=f32 dst_dtype=u8 src_scale=1 dst_scale=1'
gives '--conv --dir=BWD_WB mb3ic2ih5oc4kh3' \
    'conv_backward_filter src=3x2x5x5 dst_grad=3x4x3x3 filter=4x2x3x3' 'reduce a=3x4x3x3 fn=sum axes=0,2,3'
expect 0 'reduce a=3x3x3x4 fn=sum axes=0,1,2 dtype=bf16 dst_dtype=f32' \
    import '--conv --dir=BWD_WB --dt=bf16 --dtag=axb mb3ic2ih5oc4kh3'
expect 0 'reduce a=3x2x3x3x8 fn=sum axes=0,2,3' import '--conv --dir=BWD_WB --dtag=aBx8b mb3ic8ih5oc16kh3'
expect 0 'reduce a=3x4x7x7 fn=sum axes=0,2,3' import '--deconv --dir=BWD_WB mb3ic2ih5oc4oh7kh3ph0'
refuses '--conv --dir=BWD_D --dt=u8:s8:u8 ic1ih3oc1kh3' 'gives s32'
refuses '--conv --stag=ABx16a16b ic3ih3oc1kh3' 'n to be a multiple of 16'
refuses '--conv ic1ih9oc1oh2kh3' 'negative padding'
refuses '--conv ic1ih9oc1' 'both ih and kh'
refuses '--conv ic1ih9oc1kh3qq1' "'qq1' is no entry"
refuses '--conv --batch=shapes_2d' 'import that file'
refuses 'benchdnn --bnorm mb1ic3ih5' '--bnorm has no case'
refuses 'onednn_verbose,primitive,exec,cpu,convolution,jit:avx2' 'verbose_converter'

printf '%b' '\xef\xbb\xbfI ran MIOpenDriver today with --foo=1 and it failed.\r\n' \
    "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv $SMALL -F 1 -t 1\r\n" \
    "\033[1m\`MIOpenDriver conv $SMALL \\\\\r\n  -F 1\` | tee log\033[0m\n\0\n" \
    'MIOpenDriver bnorm -n 1\nMIOpenDriver bnorm -n 2\n' \
    '0:FAILED (errors:1 total:9) __REPRO: --conv --engine=gpu --dir=BWD_D mb1ic2ih5oc4kh3\n' \
    'perf,cpu,jit:avx2,,--mode=P --conv --dir=BWD_W mb1ic2ih5oc4kh3,0.1,0.2\n' \
    '--reset\n--dir=FWD_I # --dt=f16\nmb1ic2ih5oc4kh3\n# ic9ih9oc9kh9\n--reset mb1ic2ih5kh2' >log
expect 2 '^refops: log:6: not imported: MIOpenDriver bnorm has no case.conv ' import log
expect 0 '^$' diff <(import --partial - <log 2>/dev/null) \
    <(printf '%s\n' "$forward" "$data" "$filter" 'pool src=1x2x5x5 mode=max window=2 stride=1')
import --partial log >layers.txt 2>/dev/null
expect 0 '4 passed, 0 failed' "$REFOPS" check --backend plain --suite layers.txt

echo mb1ic4ih3oc2kh3 >shapes
expect 0 "^$data$" import --deconv --dir=FWD_I shapes
expect 2 'absent: No such file' import shapes absent
expect 2 'is no file' import absent.log
expect 2 'holds no MIOpenDriver command' import --partial /dev/null
expect 2 '1 MiB' import /dev/zero
printf '\xff\xfec\0o\0' >wide
expect 2 'UTF-16' import wide
finish
