#!/usr/bin/env bash
# seeds.sh REFOPS TARGET CORPUS: fills a fuzzer's corpus from small golden folders. The npy target
# gets their tensors, also in archives, and case their lines. The import target gets the inputs of
# its tests.
set -eu
refops=$1 target=$2 corpus=$3
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir -p "$corpus"

if [[ $target == import ]]; then
    sed -n "s/^\(gives\|refuses\) ['\"]\([^']*\)['\"] .*/\2/p" "$(dirname "$0")/../cli/test_import.sh" |
        sed 's/$SMALL//' | split -l 1 - "$corpus/seed-"
    KEEP_LOGS=$(realpath "$corpus") REFOPS=$(realpath "$refops") \
        bash "$(dirname "$0")/../cli/test_import_pasted.sh" >/dev/null
    exit
fi

number=0
while read -r line; do
    number=$((number + 1))
    "$refops" golden -o "$folder" "$line" >/dev/null
    if [[ $target == npy ]]; then
        for file in "$folder"/*.npy; do
            cp "$file" "$corpus/seed-$number-${file##*/}"
        done
    else
        echo "$line" >"$corpus/seed-$number-short"
        cp "$folder/case.txt" "$corpus/seed-$number-full"
    fi
done <<'CASES'
conv src=1x2x4x4 filter=2x1x3x3 bias=2 groups=2 pad=same act=relu data=special
conv src=1x3x3x2 filter=2x2x2x2 layout=nhwc dtype=u8 filter_dtype=i8 src_zero=3
conv_backward_data src=1x1x5 filter=1x1x2 stride=2 dtype=bf16
conv_backward_filter src=1x1x2x3x3 filter=1x1x1x2x2 dilation=1x2x1 dtype=f16
pool src=1x1x3x3x4 layout=nchw4c window=2 stride=1 ceil=1 index=image ties=any
pool_backward src=1x1x4x4 mode=avg window=3x2 pad=1
convpool src=1x1x5x5 filter=1x1x2x2 pool_window=2 pool_mode=avg act=tanh
elemwise a=2x1x3 b=3 fn=add_relu dtype=i32
CASES

if [[ $target == npy ]]; then
    header='{"__metadata__":{"a":"\""},"x":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]}}'
    printf '\x60\0\0\0\0\0\0\0%-96s1234' "$header" >"$corpus/seed-safetensors"
    python3 - "$corpus"/seed-[12]-{src,filter}.npy <<'PYTHON'
import sys, zipfile
for npy in sys.argv[1:]:
    for method, level in (0, None), (8, 0), (8, 9):
        with zipfile.ZipFile(f"{npy}-{level}.npz", "w", method, compresslevel=level) as archive:
            archive.writestr("w.npy", "")
            with archive.open("x.npy", "w", force_zip64=True) as member:
                member.write(open(npy, "rb").read())
PYTHON
fi
