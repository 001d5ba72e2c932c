# The report of `refops check` on kernels that have several faults, or only a convention.
source "$(dirname "$0")/../support/cli.sh"
PLUGINS=$(dirname "$REFOPS")/tests/cli
NL=$'\n'

check() { "$REFOPS" check --backend "$PLUGINS/several_faults.so" --no-save --algo "$@"; }
lacks() { expect 1 '' grep -q -- "$1" <<<"$output"; }

SPECIAL=(pool 'src=1x2x{41..52}' window=3 stride=1 data=special)
SUBNORMAL=(conv 'src=1x2x{7..9}' filter=2x2x3 data=subnormal)
STRIDED=(conv 'src=1x2x{7..9}' filter=2x2x3 stride=2)

# Twelve copies of a convention come before the one read out of bounds.
expect 1 "^FAIL nan-overread: pool src=1x3x9.*572 bytes past the end of src.*group 1: 1 case
.*cleared by: nan=ignore.*group 2: 12 cases.*clear 12 of its 13.*$NL    .allow = \"nan=ignore\"
0 passed, 13 failed" check nan-overread "${SPECIAL[@]}" pool src=1x3x9 window=3 \
    --json r.json --tap r.tap --junit r.xml
expect 0 '"suggested_allow": "nan=ignore".*"group": 1, "count": 1, "result": 12.*"group": 2, "count": 12' \
    cat r.json
expect 0 '^12$' grep -c '"status": "failed".*"cleared_by": "nan=ignore".*"replay": .*"group": 2' r.json
expect 0 '1\.\.13.*# +2 +12  nan-overread: wrong, cleared by nan=ignore.*# +\.allow' cat r.tap
expect 0 'failures="13".*<system-out>group.*\.allow = ' cat r.xml
# Nor does the convention hide it in the same case.
expect 1 'memory \(page-after run\)' check nan-overread pool src=1x3x41 window=3 stride=1 data=special

# Faults that look alike are told apart by what their shrunk cases need.
expect 1 '1 +3  stride-dilation: wrong: [a-z0-9= ]*stride=2
 +2 +2  stride-dilation: wrong: [a-z0-9= ]*dilation=2' \
    check stride-dilation "${STRIDED[@]}" conv 'src=1x2x{8,9}' filter=2x2x3 dilation=2
# One that comes after a thousand others is still reported in full.
expect 1 'group 1: 1100 cases.*dilation=2.*accepted.*group 2: 1 case' check stride-dilation \
    conv src=1x1x3 filter=1x1x1 stride=2 'seed={1..1100}' conv src=1x1x3 filter=1x1x1 dilation=2
expect 1 'group 1: 3 cases' check flush-stride "${STRIDED[@]}" --shrink 0

# Shrinking keeps the failure.
expect 1 "shrunk to 5 input elements: conv src=1x1x4 filter=1x1x1 stride=2$NL    wrong" \
    check stride-error conv src=2x3x9 filter=2x3x3 stride=2
expect 1 'shrunk to 2 input elements: conv src=1x1x1 filter=1x1x1 stride=2' \
    check stride-lopsided conv src=2x3x9 filter=2x3x3 stride=2 pad=2
original=$(sed -n 's/^  replay the original: //p' <<<"$output")
expect 1 '^FAIL stride-lopsided: conv src=2x3x9 filter=2x3x3 stride=2 pad=2' eval "$original --no-save"

# The `allow` line keeps what was there, and with it the kernel passes.
expect 1 '\.allow = "round=even ftz=1 nan=ignore"' check flush-nan "${SPECIAL[@]}" "${SUBNORMAL[@]}"
expect 0 '15 passed' check flush-nan-declared "${SPECIAL[@]}" "${SUBNORMAL[@]}"
expect 1 'ftz=1 would clear 3 of its 6' check flush-stride "${SUBNORMAL[@]}" "${STRIDED[@]}"
WIDE=(conv 'src=1x4x{20..22}' filter=2x4x3 'data={wide,subnormal}')
expect 1 '\.allow = "operands=tf32"' check tf32 "${WIDE[@]}"
expect 0 '6 passed' check tf32-declared "${WIDE[@]}"
# Other cases contradict nan=ignore.
expect 1 '\.allow = "nan=any"' check fickle "${SPECIAL[@]}"
# These keys would hide a fault, or be overruled.
expect 1 '0 passed, 3 failed' check zeroes "${SUBNORMAL[@]}"
lacks 'allow\|cleared'
expect 1 'failed' check drop conv src=1x64x9 filter=2x64x3 'data={exact,normal,positive}'
lacks 'allow\|cleared'
expect 1 '0 passed, 1 failed' check nan-overread pool src=1x2x41 window=3 stride=1 data=special nan=propagate
lacks 'allow\|cleared'
expect 1 '\.allow = "transform=' check nudge conv src=1x2x9 filter=2x2x3 --runs guarded
expect 1 '0 passed, 1 failed' check nudge conv src=1x2x9 filter=2x2x1 --runs guarded
lacks 'transform'

# Zeros from subnormal inputs are flushing only if ordinary data gives something else.
expect 1 'cause: subnormal inputs are flushed' check flush "${SUBNORMAL[@]}"
expect 1 '0 passed, 3 failed' check blank "${SUBNORMAL[@]}"
lacks 'cause:\|ftz'
# That holds also for a case so large that it would get no run on new data.
expect 1 '0 passed' check blank-and-large --count 60 --shrink 0
lacks ftz
head -c 40 /dev/zero >zeros.bin
expect 1 'unclear: .*ftz=1. Or the kernel gives this one value' \
    "$REFOPS" verify conv src=1x2x7 filter=2x2x3 data=subnormal got.dst=zeros.bin
lacks 'cause:'

# Expected failures.
known() {
    local entry=$1 counts=$2
    echo "$entry" >known.txt
    expect "$((${counts%% *} > 0))" "0 passed, $counts$" check zeroes --shrink 0 --expect known.txt \
        conv src=1x2x9 'filter=2x2x{1,3}' 'stride={1,2,3}' pool src=1x2x9 window=3
}
known 'conv stride=2..' '3 failed, 4 skipped'
known 'CONV Kernel=3 stride=..2 # why' '5 failed, 2 skipped'
known 'conv bias=0 src=1x2x9 channels=%2' '1 failed, 6 skipped'
known '{conv,pool} stride={1,3..} layout=channels_first' '2 failed, 5 skipped'
known '* size=9 act=*' '1 failed, 6 skipped'
known '* *' '0 failed, 7 skipped'
lacks warning
for entry in 'conv bias=1..' 'conv src_zero=1..' 'conv groups=2..' 'conv bias=1'; do
    known "$entry" '7 failed, 0 skipped'
    expect 0 "warning: known.txt:1 covers no case that ran: $entry" echo "$output"
done
expect 0 'covers no case' check right --strict --expect known.txt "${STRIDED[@]}"
expect 0 '"warnings": \[.*known.txt:1 covers' check right --expect known.txt --json - "${STRIDED[@]}"
# In a case, and so in a released file, bias=1 is a shape.
expect 0 'UNEXPECTED PASS.* 1 case passed' "$REFOPS" check --backend reference --expect known.txt \
    conv src=1x1x4 'filter={1,4}x1x1' bias=auto
echo 'conv groups=2...' >known.txt
expect 2 "known.txt:1: groups: it cannot be '2...'" check right --expect known.txt
echo 'pool kernel=3' >known.txt
expect 2 'known.txt:1: .*did you mean window' check right --expect known.txt

# Algorithms that never ran.
expect 77 'why: no case could be rewritten to meet all of `conv rank=1 groups=1 groups=2`' \
    check contradictory --suite smoke
expect 77 'why: no case .*; for integers beside floats, add mixed=1.*mixed \(which one of its dtypes needs' check unnamed-mix --count 5
expect 77 'why: .*takes no conv' check only-pools "${STRIDED[@]}"
expect 77 '"never_ran": "the suite has no case of pool' \
    "$REFOPS" check --backend "$PLUGINS/several_faults.so" --json - --suite smoke --algo only-pools --shard 1/900
finish
