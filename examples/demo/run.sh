#!/bin/sh
# Judges an honest kernel and a faulty one on two real layers: run.sh REFOPS FOLDER_WITH_KERNELS
set -eu
refops=$1 folder=$2

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

layer() {
    golden=$folder/$1 stride=$2 pad=$3
    shift 3
    show "$refops" golden -o "$golden" "$@" stride="$stride" pad="$pad"
    for kernel in honest off-by-one; do
        show "$folder/$kernel" "$golden/src.npy" "$golden/filter.npy" "$golden/$kernel.bin" "$stride" "$pad"
    done
    show "$refops" verify "$golden" got.dst="$golden/honest.bin"
    status=0
    show "$refops" verify "$golden" got.dst="$golden/off-by-one.bin" || status=$?
    [ $status = 1 ] || { echo "The faulty kernel should have been rejected."; exit 1; }
}

layer resnet50-conv1 2 3 conv src=1x3x224x224 filter=64x3x7x7
layer grouped-3d 1 1 conv src=1x32x8x28x28 filter=32x4x3x3x3 groups=8 data=normal
printf '\nOn both layers the honest kernel was accepted and the faulty one rejected.\n'
