#!/usr/bin/env bash
# refops verify, list and the help.
source "$(dirname "$0")/../support/cli.sh"
golden() { "$REFOPS" golden -o "$@" >/dev/null; }
poke() { printf "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
npy() { printf '\x93NUMPY\x01\x00\x76\x00%-117s\n'"$3" "{'descr':'$1','fortran_order':False,'shape':($2)}"; }

# Running the report's replay line gives the same report.
replays() {
    local report
    report=$("$REFOPS" verify "$@")
    [[ $report == FAIL* && $(sh -c "${report##*replay: }") == "$report" ]]
}

# The answer is 5, 8.
ramp=(conv src=1x1x3 filter=1x1x2 data=ramp)
golden ramp "${ramp[@]}"
rm ramp/dst*
expect 2 'ramp/got.dst.npy is missing' "$REFOPS" verify ramp
npy '<f4' 1,1,2 '\0\0\xa0\x40\0\0\0\x41' >ramp/got.dst.npy
npy '|i1' 1,1,2 '\5\11' >"it's \$wrong.npy"
expect 0 '^PASS ramp.*2 held to one value, 0 to an interval, 0 unjudged.*data=wide tests that$' "$REFOPS" verify ramp
expect 0 PASS "$REFOPS" verify --bits ramp/case.txt
expect 0 PASS "$REFOPS" verify "${ramp[@]}" got.dst=ramp/got.dst.npy
expect 1 '1 of 2 elements is wrong.*0,0,1 +9 +8 +only 8' "$REFOPS" verify ramp got.dst="it's \$wrong.npy"
cp -r ramp 'a "b" c=d'
expect 0 '' replays 'a "b" c=d' --bits got.dst="it's \$wrong.npy" ftz=1
expect 0 '' replays conv 'src=a "b" c=d/src.npy' filter=ramp/filter.npy got.dst="it's \$wrong.npy"
cp -r ramp conv
expect 0 'PASS conv' "$REFOPS" verify conv acc=f16

# Results as people have them.
printf '\0\0\xa0\x40\0\0\0\x41' >got.bin
npy '>f8' 1,1,2 '\x40\x14\0\0\0\0\0\0\x40\x20\0\0\0\0\0\0' >double.npy
npy '>f8' 1,1,2 '\x40\x14\0\0\0\0\0\1\x40\x20\0\0\0\0\0\0' >near.npy
npy '<i2' 1,1,2 '\xa0\x40\0\x41' >bits.npy
expect 0 PASS "$REFOPS" verify ramp got.dst=got.bin
expect 0 PASS "$REFOPS" verify ramp got.dst=got.bin:1x1x2
expect 2 'the shape is 1x2x1' "$REFOPS" verify ramp got.dst=got.bin:1x2x1
expect 0 PASS "$REFOPS" verify ramp got.dst=double.npy
expect 2 'near.npy.*not exactly a value of f32' "$REFOPS" verify ramp got.dst=near.npy
expect 0 PASS "$REFOPS" verify "${ramp[@]}" dtype=bf16 got.dst=bits.npy
expect 2 "the shape is 1x1x3, but this case's dst is 1x1x2" "$REFOPS" verify ramp got.dst=ramp/src.npy
expect 2 'a folder; a regular file' "$REFOPS" verify ramp got.dst=ramp

# An index is compared by value, and a missing one is never a pass.
golden max pool src=1x1x2 window=2 data=ramp index=window index_dtype=u8
cp max/dst.npy max/got.dst.npy
expect 2 'got.index.npy is missing' "$REFOPS" verify max
expect 0 'index: no result was given' "$REFOPS" verify max got.dst=max/dst.npy
npy '<i4' 1,1,1 '\1\0\0\0' >max/got.index.npy
expect 0 PASS "$REFOPS" verify max
poke max/got.index.npy 129 '\1'
expect 1 '0,0,0 +257 +1 ' "$REFOPS" verify max

# Allowances widen the interval, and leave a folder's generated inputs as they are.
wide=(conv src=1x8x6x6 filter=4x8x3x3 data=wide)
golden wide "${wide[@]}"
cp wide/dst.npy wide/got.dst.npy
poke wide/got.dst.npy 128 '\x55'
mkdir line && echo "${wide[*]}" >line/case.txt && cp wide/got.dst.npy line
for folder in wide line; do
    expect 1 FAIL "$REFOPS" verify $folder
    expect 0 PASS "$REFOPS" verify $folder operands=tf32
done
expect 2 'case.txt settles this key' "$REFOPS" verify wide stride=2
expect 2 operands "$REFOPS" verify wide operand=tf32

# Several folders, and each exit status.
mkdir nan && echo 'elemwise a=a.npy fn=relu nan=any' >nan/case.txt
npy '<f4' 1, '\0\0\xc0\x7f' | tee nan/a.npy >nan/got.dst.npy
expect 77 UNJUDGED "$REFOPS" verify nan
expect 0 '1 passed, 0 failed, 1 skipped$' "$REFOPS" verify nan ramp
expect 1 '1 passed, 1 failed, 0 skipped$' "$REFOPS" verify wide ramp
expect 2 'nowhere: there is no such folder.*PASS ramp' "$REFOPS" verify nowhere ramp wide
expect 2 'belongs to one folder' "$REFOPS" verify ramp wide got.dst=got.bin
expect 2 'no such output' "$REFOPS" verify ramp got.index=got.bin
expect 2 'got.dst=FILE' "$REFOPS" verify "${ramp[@]}"

# Sparse files of more than 2^32 elements: a sample of one still looks where 32 bits wrap.
huge=(--sample 1 --max-memory 1M --max-terms 1e4 pool src=zeros.bin:1x5x32768x32768 window=1 dtype=i8)
if truncate -s 5G zeros.bin huge.bin 2>/dev/null; then
    expect 0 'sampled [0-9]+ of 5368709120 elements' "$REFOPS" verify "${huge[@]}" got.dst=huge.bin
    for offset in $((1 << 31)) $(((1 << 32) - 1)) $(((5 << 30) - 2)) 32767; do
        poke huge.bin $offset '\1'
    done
    expect 1 '4 of [0-9]+ sampled.*0,0,0,32767 .*0,2,0,0 .*0,3,32767,32767 .*0,4,32767,32766 ' \
        "$REFOPS" verify "${huge[@]}" got.dst=huge.bin
    expect 2 'the sample has' "$REFOPS" verify "${huge[@]}" --sample 1e6 got.dst=huge.bin
else
    skip 'sampling a huge result, since this file system cannot hold one'
fi

expect 0 '^refops [0-9]+\.[0-9]+' "$REFOPS" --version
expect 0 'golden.*verify.*list.*Examples' "$REFOPS" --help
expect 2 Usage "$REFOPS"
expect 2 "no command 'verfy'" "$REFOPS" verfy
for command in golden verify list; do
    expect 0 "Examples:.*refops $command" "$REFOPS" $command --help
done
expect 0 'conv_backward_filter.*index_dtype.*smoke' "$REFOPS" list
expect 0 'window' "$REFOPS" list pool
expect 2 "'keyz' is not" "$REFOPS" list keyz
finish
