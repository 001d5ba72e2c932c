# refops import on text as people paste it, and on cuDNN's API log.
source "$(dirname "$0")/../support/cli.sh"
# The fuzzer starts from these logs, which it collects in KEEP_LOGS.
save() {
    printf '%b' "$1" >log
    [[ -z ${KEEP_LOGS:-} ]] || cp log "$KEEP_LOGS/log-$((++saved))"
}
# gives 'TEXT' CASE...
gives() {
    save "$1"
    expect 0 '^$' diff <("$REFOPS" import log 2>&1 || echo failed) <(printf '%s\n' "${@:2}")
}
refuses() {
    save "$1"
    expect 2 "not imported: .*$2" "$REFOPS" import log
}

CONV='MIOpenDriver conv -n 1 -c 2 -H 6 -W 6 -k 4 -F 1'
plain='conv src=1x2x6x6 filter=4x2x3x3'
for text in "$CONV." "It fails (see $CONV)." "Try \`$CONV\` on 2 cards" "**$CONV**" "<code>./$CONV</code>" \
    "  “./$CONV”," "{\"log\": \"$CONV\\\\n\"}" "${CONV//-/–}" "${CONV//-/−}" "${CONV// /\\xc2\\xa0}" \
    "['${CONV// /\', \'}']" "\$DRIVER ${CONV#* }" "$CONV 2>&1 | tee -a log" "$CONV\nmake -j 2" \
    "$CONV\n# -p 1" "$CONV\n\$ ls\n...\n[1] 4711\n-rw-r--r-- 1 me" "$CONV\n- a list\n--------\n0:PASSED"; do
    gives "$text" "$plain"
done
for text in "$CONV\n  -p 1 -q 1" "$CONV -p\r\n\r\n1 -q 1" "> $CONV\n>\n> -p 1\n> -q 1" "# $CONV\n# -p 1 -q 1" \
    "$CONV \\\\ \n -p 1 -q 1" "09:59 [rank0] $CONV\n10:00 [rank0] -p 1 -q 1" "$CONV —pad\\\\_h 1 –q 1" \
    "$CONV&nbsp;&ndash;p&#160;1\n&gt; &#8211;q 1"; do
    gives "$text" "$plain pad=1"
done
gives "$CONV -m\nconv -g 1" "$plain"
gives "$CONV\r$CONV -u 3 -v 3\r" "$plain" "$plain stride=3"
gives 'test_conv2d\n--disable-backward-data --disable-backward-weights --input 1, 2,\n6, 6 --weights 4 2 3 3\n --pads_strides_dilations 0 0 1 1 1 1\nPRNG seed: 1' "$plain"

refuses "$CONV fails with -p 1" "'-p' may belong"
refuses "$CONV p 1" "'p' may belong"
LC_ALL=C refuses "$CONV \x96p 1" 'may belong'
refuses "$CONV -p1" "'-p1' may belong"
refuses "$CONV \$MORE" "'.MORE' may belong"
refuses "$CONV ..." "'...' may belong"
refuses "$CONV -u 1\n2 -v 12" "'2' may belong"
refuses 'MIOpenDriver conv\nfp16 -n 1' 'may belong'
refuses "$CONV\nand then:\n -p 1 -q 1" "'-p 1' follows no command"
for rest in ' <b>-p</b> 1' ' or ~~-p 1~~' ' &hyphen;p 1' '\n_-p 1_' '\n-p1' '\np 1'; do
    refuses "$CONV$rest" 'may belong'
done
for margin in '[rank1]' + '|' 'a.log-6-' '10:00 INFO:'; do
    refuses "$CONV\n$margin -p 1" "'-p 1' follows no command"
done
refuses "$CONV # first\n -p 1" 'follows no command'

# A progress bar is many short lines.
{ yes '[=====>    ] 50%' | head -n 70000 | tr '\n' '\r' && echo "$CONV"; } >bar
expect 0 "^$plain$" "$REFOPS" import bar

SHAPE=mb1ic2ih6oc4kh3
for text in "—conv –dir=FWD_I —dt=f16 $SHAPE" "Run (--conv --dir=FWD_I --dt=f16 $SHAPE)." \
    "[\"--conv\", \"--dir=FWD_I\", \"--dt=f16\", \"$SHAPE\"]" "./benchdnn --conv --dt=f16\n --dir=FWD_I\n $SHAPE" \
    "> benchdnn --conv --dir=FWD_I --dt=f16\n> $SHAPE" '--dir=FWD_I --dt=f16 mb1i\nc2ih6oc4kh3'; do
    gives "$text" "$plain dtype=f16"
done
gives "benchdnn --conv --dir=FWD_I $SHAPE\nsh3" "$plain stride=3"
gives "benchdnn --conv --dir=FWD_I $SHAPE\n ${SHAPE}ph1" "$plain" "$plain pad=1"
gives "benchdnn --conv --dir=FWD_I $SHAPE\nPASSED\n$SHAPE" "$plain" "$plain bias=4"
refuses "--conv -dt=f16 $SHAPE" "'-dt=f16' may be part of an option"
refuses "-deconv $SHAPE" "'-deconv' may be part"
refuses "--conv --dt f16 $SHAPE" "'--dt' may be part"
refuses "benchdnn --conv -\n-dt=f16\n$SHAPE" 'may be part'
refuses "ARGS=--dt=f16 $SHAPE" 'may be part'
refuses "benchdnn --conv \$OPTIONS $SHAPE" 'may be part'
refuses "benchdnn --conv --attr-post-ops=sum\n+relu $SHAPE" "'.relu' may be part"
refuses "--conv --attr-post-ops=sum +relu $SHAPE" "'.relu' may be part"
refuses "--conv --attr-post-ops=relu :0.5 $SHAPE" "':0.5' may be part"
refuses "--conv ... $SHAPE" "'...' may be part"
refuses "--conv $SHAPE ph1" "'ph1' may be part of it"
refuses "--conv g2 $SHAPE" "'g2' may be part of it"

# These write cuDNN's lines.
call() { echo "I! CuDNN (v${2:-91900 1}) function cudnn$1() called:"; }
opens() { echo "i!     $1: type=$2:"; }
field() { echo "i!         $1: type=int; val=$2;"; }
named() { echo "i!         $1: type=enum_t; val=CUDNN_$2 (0);"; }
tensor() { # NAME TYPE SIZES STRIDES
    opens "$1" cudnnTensorDescriptor_t && named dataType "DATA_$2" && field dimA "[$3]" && field strideA "[$4]"
}
x() { tensor xDesc FLOAT 1,2,6,5 60,30,5,1; }
y() { tensor yDesc FLOAT 1,4,3,3 36,9,3,1; }
w() {
    opens wDesc cudnnFilterDescriptor_t && named dataType DATA_FLOAT && field dimA '[4,1,3,2]'
    named format TENSOR_NCHW
}
c() {
    opens convDesc cudnnConvolutionDescriptor_t && named mode CROSS_CORRELATION && named dataType DATA_FLOAT
    named mathType FMA_MATH && field padA '[1,0]' && field strideA '[2,1]' && field dilationA '[1,2]'
    field groupCount 2
}
keys='filter=4x1x3x2 stride=2x1 dilation=1x2 pad=1x0 groups=2'
conv="conv src=1x2x6x5 $keys"
forward=$(call ConvolutionForward && field alpha 1.000000 && x && w && c && field beta 0.000000 && y)
gives "$forward" "$conv"
gives "${forward//$'\n'/ }" "$conv"
gives "${forward// val=/\\n val=}" "$conv"
gives "$forward\ni! Time: 0\n$(call ConvolutionForward)\ne! Error: CUDNN_STATUS_BAD_PARAM" "$conv"
gives "$(call ConvolutionBackwardData && w && y && c && x && call ConvolutionBackwardFilter && x && y && c && w)" \
    "conv_backward_data src=1x2x6x5 dst_grad=1x4x3x3 $keys" "conv_backward_filter src=1x2x6x5 dst_grad=1x4x3x3 $keys"
gives "${forward/FMA/DEFAULT}" "$conv operands=tf32"
gives "$(sed 's/FMA/DEFAULT/; s/v91900 1/v7605/' <<<"$forward")" "$conv"
gives "${forward/CROSS_CORRELATION/CONVOLUTION}" "$conv flip=1"
gives "${forward//FLOAT/HALF}" "$conv dtype=f16 acc=f16"
gives "$forward\n$(named algo CONVOLUTION_FWD_ALGO_FFT)" "$conv transform=any"
gives "${forward/0.000000/1.000000}" "${conv/ stride/ residual=1x4x3x3 stride}"
gives "$(sed 's/60,30,5,1/60,1,10,2/; s/36,9,3,1/36,1,12,4/; s/NCHW/NHWC/' <<<"$forward")" \
    'conv src=1x6x5x2 filter=4x3x2x1 layout=nhwc stride=2x1 dilation=1x2 pad=1x0 groups=2'
gives "$(call ConvolutionBiasActivationForward && x && w && c && field alpha2 0 && y &&
    tensor biasDesc FLOAT 1,4,1,1 4,1,1,1 && opens activationDesc cudnnActivationDescriptor_t &&
    named mode ACTIVATION_RELU && named reluNanOpt PROPAGATE_NAN && y)" "${conv/ stride/ bias=4 stride} act=relu"
gives "$(call ConvolutionBackwardBias && tensor srcDesc HALF 2,4,3,5 60,1,20,4 && tensor destDesc HALF 1,4,1,1 4,1,1,1)" \
    'reduce a=2x3x5x4 fn=sum axes=0,1,2 dtype=f16'

window() {
    opens poolingDesc cudnnPoolingDescriptor_t && named mode "POOLING_$1" && named maxpoolingNanOpt NOT_PROPAGATE_NAN
    field windowDimA '[3,2]' && field paddingA '[1,0]' && field strideA '[2,3]'
}
pooled() { tensor destDesc FLOAT 1,2,3,2 12,6,2,1; }
gives "$(call PoolingForward && window AVERAGE_COUNT_INCLUDE_PADDING && x && pooled)" \
    'pool src=1x2x6x5 mode=avg window=3x2 stride=2x3 pad=1x0'
gives "$(call PoolingBackward && window MAX && pooled && pooled && x && x)" \
    'pool_backward src=1x2x6x5 dst_grad=1x2x3x2 mode=max window=3x2 stride=2x3 pad=1x0 ties=any nan=any'

graph=$(call BackendFinalize && opens descriptor CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR && x &&
    tensor wDesc FLOAT 4,1,3,2 6,6,2,1 && opens convDesc CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR &&
    named computeType DATA_FLOAT && named mode CROSS_CORRELATION && field upperPadA '[0,1]' &&
    field lowerPadA '[1,0]' && field strideA '[2,1]' && field dilationA '[1,2]' &&
    tensor yDesc FLOAT 1,4,3,4 48,12,4,1 && field isVirtual false && field alpha 1 && field beta 0)
gives "$graph" "${conv/ groups/ pad_end=1 groups} operands=tf32"
refuses "${graph/false/true}" 'fused graph'
refuses "${graph%i!*}" 'beta is missing'
refuses "${forward/1.000000/0.5}" 'alpha 0.5'
refuses "${forward/60,30,5,1/96,48,8,1}" 'not dense'
refuses "${forward/1,4,3,3/2,4,3,3}" 'another output'
refuses "${forward/FLOAT/INT8x4}" 'INT8x4'
refuses "${forward%%i!     yDesc*}" 'cut short'
refuses "$(grep -v dilationA <<<"$forward")" 'dilationA is missing'
finish
