#!/usr/bin/env bash
# refops golden: what it writes, and what it must never harm.
source "$(dirname "$0")/../support/cli.sh"
layer=(conv src=1x3x8x8 filter=4x3x3x3 pad=1)
files() { LC_ALL=C ls "$1" | xargs; }

# 1*1 + 2*2 and 2*1 + 3*2, as little-endian f32.
expect 0 'dst is 1x1x2 f32' "$REFOPS" golden -o new/ramp conv src=1x1x3 filter=1x1x2 data=ramp
expect 0 '^ 00 00 a0 40 00 00 00 41$' od -An -tx1 -j128 new/ramp/dst.npy
expect 0 '^case.txt dst.hi.npy dst.lo.npy dst.npy filter.npy src.npy$' files new/ramp
expect 0 'format=1' cat new/ramp/case.txt

"$REFOPS" golden -o a "${layer[@]}" data=normal bias=4 >/dev/null
"$REFOPS" golden "${layer[@]}" data=normal bias=4 --plain --threads=1 --output b/ >/dev/null
expect 0 '^$' diff -r a b
expect 0 wrote bash -c 'cd a && "$0" golden -o ../again $(cat case.txt)' "$REFOPS"
expect 0 '^$' diff -r -x case.txt -x .refops-files a again

# Into its own folder again: its stale files go, and the user's stay.
echo mine | tee a/got.dst.npy >a/notes.txt
expect 0 wrote "$REFOPS" golden -o a "${layer[@]}"
expect 0 '^case.txt dst.hi.npy dst.lo.npy dst.npy filter.npy got.dst.npy notes.txt src.npy$' files a
expect 0 '^mine$' cat a/got.dst.npy

# A file that it did not write, or that was changed since, stops it.
for name in case.txt src.npy dst.hi.npy; do
    rm -rf theirs changed before
    mkdir theirs && echo mine >theirs/$name
    expect 2 "theirs/$name is in the way" "$REFOPS" golden -o theirs "${layer[@]}"
    expect 0 "^$name"$'\nmine$' bash -c "ls -A theirs && cat theirs/*"
    cp -r b changed
    printf X | dd of=changed/$name bs=1 seek=40 conv=notrunc status=none
    cp -r changed before
    expect 2 'in the way' "$REFOPS" golden -o changed "${layer[@]}"
    expect 0 '^$' diff -r before changed
done
cp -r b stale && echo mine >stale/bias.npy
expect 0 wrote "$REFOPS" golden -o stale "${layer[@]}"
expect 0 '^mine$' cat stale/bias.npy
mkdir linked && ln -s ../a/notes.txt linked/dst.npy
expect 2 'in the way' "$REFOPS" golden -o linked "${layer[@]}"

# Inputs that live in the output folder are used where they lie, and stay the user's.
mkdir home && cp b/src.npy b/filter.npy home
expect 0 wrote "$REFOPS" golden -o home conv src=home/src.npy filter=home/filter.npy
expect 0 PASS "$REFOPS" verify home got.dst=home/dst.npy
expect 2 'home/src.npy is in the way' "$REFOPS" golden -o home "${layer[@]}"
expect 0 '^$' cmp b/src.npy home/src.npy
cp a/dst.npy first-dst.npy
expect 0 wrote "$REFOPS" golden -o a pool src=a/dst.npy window=2
expect 0 '^$' cmp first-dst.npy a/src.npy

# A full disk leaves no new folder, and an old one as it was.
full_disk() { (ulimit -f 8 && "$REFOPS" golden -o "$1" conv src=1x1x32x32 filter=8x1x1x1); }
expect 2 'nothing was written.*dst.npy: File too large' full_disk full
expect 1 '' test -e full
cp -r b old
expect 2 'File too large' full_disk old
expect 0 '^$' diff -r old b

# Nor does an interruption leave anything that looks complete.
interrupt() {
    "$REFOPS" golden -o "$2" --plain conv src=1x64x200x200 filter=256x64x5x5 &
    local started=$2/.refops-staging/case.txt
    for _ in {1..3000}; do [[ -e $started ]] || sleep 0.01; done
    [[ -e $started ]] || { kill -KILL $! && return 1; }
    "$REFOPS" golden -o "$2" "${layer[@]}"
    kill "-$1" $! && wait $!
}
expect 143 'another refops is writing' interrupt TERM stopped
expect 1 '' test -e stopped
expect 137 '' interrupt KILL killed
expect 2 'no complete golden folder' "$REFOPS" verify killed
expect 0 wrote "$REFOPS" golden -o killed "${layer[@]}" data=normal bias=4
expect 0 '^$' diff -r b killed

# Shards fill one folder as a single run does.
printf '%s\n' 'pool src=1x1x4x4 window={2,3} dtype={f32,i8}' 'elemwise a=3 fn=relu' >suite.txt
expect 0 'wrote 5 folders' "$REFOPS" golden -o whole --suite suite.txt
expect 0 'wrote 3 folders' "$REFOPS" golden -o parts --suite suite.txt --shard 1/2
expect 0 '^0001-pool 0003-pool 0005-elemwise$' files parts
expect 0 'wrote 2 folders' "$REFOPS" golden -o parts --suite suite.txt --shard 2/2
expect 0 '^$' diff -r whole parts
echo 'pool src=1x1x4x4 window=5' >>suite.txt
expect 2 'suite.txt:3: ' "$REFOPS" golden -o none --suite suite.txt

expect 2 'max-memory' "$REFOPS" golden -o none conv src=9999x64x999x999 filter=64x64x1x1
expect 2 'max-memory' "$REFOPS" golden -o none --max-memory 1KiB "${layer[@]}"
expect 2 'max-terms' "$REFOPS" golden -o none --max-terms 1e3 "${layer[@]}"
expect 2 'no whole number' "$REFOPS" golden -o none --threads 0 "${layer[@]}"
expect 2 'needs --suite' "$REFOPS" golden -o none --shard 1/2 "${layer[@]}"
expect 2 'needs -o DIR' "$REFOPS" golden "${layer[@]}"
expect 2 'needs a value' "$REFOPS" golden "${layer[@]}" -o
expect 2 'no option --plane' "$REFOPS" golden -o none --plane "${layer[@]}"
expect 2 'Not a directory' "$REFOPS" golden -o suite.txt "${layer[@]}"
expect 1 '' test -e none
finish
