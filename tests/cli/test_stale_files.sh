# `golden` and `verify` count no result that is old, or that has replaced its own input.
source "$(dirname "$0")/../support/cli.sh"

# A kernel that computes sigmoid in place, where relu was wanted.
"$REFOPS" golden -o wrong elemwise fn=sigmoid a=64 data=normal >/dev/null
"$REFOPS" golden -o relu elemwise fn=relu a=64 data=normal >/dev/null
cp relu/dst.npy relu/got.dst.npy
expect 0 '^PASS' "$REFOPS" verify relu
expect 1 '' grep -q changed <<<"$output"
cp wrong/dst.npy relu/a.npy && cp wrong/dst.npy relu/got.dst.npy
expect 2 'relu/a.npy has changed.*now holds the result' "$REFOPS" verify relu
expect 2 'relu/a.npy has changed' "$REFOPS" verify relu/case.txt
ln wrong/dst.npy linked.npy
expect 2 'got.dst and a are one file' "$REFOPS" verify elemwise fn=relu a=wrong/dst.npy got.dst=linked.npy

# Other data under an input's name is judged, with a warning.
"$REFOPS" golden -o other elemwise fn=relu a=64 data=normal seed=2 >/dev/null
cp other/a.npy relu/a.npy && cp other/dst.npy relu/got.dst.npy
expect 0 '^PASS.*warning: relu/a.npy has changed' "$REFOPS" verify relu

# A suite that was shortened, and changed.
printf '%s\n' 'elemwise fn=relu a=4' 'elemwise fn=sigmoid a=4' 'pool src=1x1x4 window=2' >suite.txt
"$REFOPS" golden -o s --suite suite.txt >/dev/null
for folder in s/*; do cp "$folder/dst.npy" "$folder/got.dst.npy"; done
expect 0 '^wrote 1 folder' "$REFOPS" golden -o s --suite suite.txt --shard 2/3
expect 0 '3 passed' "$REFOPS" verify s/*
mkdir s/0009-conv && cp -r s/0001-elemwise s/kept
printf '%s\n' 'elemwise fn=relu a=4' 'pool src=1x1x4 window=2' >suite.txt
expect 0 'moved 2 folders of an earlier suite to s/\.old-' "$REFOPS" golden -o s --suite suite.txt
expect 0 '^s/0001-elemwise s/0002-pool s/0009-conv s/kept$' echo s/*
expect 0 '0002-elemwise/got.dst.npy.*0003-pool/got.dst.npy' ls s/.old-*/*/got.dst.npy

expect 0 '' "$REFOPS" golden -o both --format hex --format bin elemwise fn=relu a=4
expect 0 '' ls both/dst.hex both/dst.bin
expect 2 '--suite is given twice' "$REFOPS" golden -o two --suite suite.txt --suite smoke
expect 2 '--shard is given twice' "$REFOPS" golden -o two --suite smoke --shard 1/2 --shard 2/2
finish
