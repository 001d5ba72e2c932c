# `refops check` on a plug-in whose algorithms each have one known fault.
source "$(dirname "$0")/../support/cli.sh"
PLUGINS=$(dirname "$REFOPS")/tests/cli
CASE=(conv src=2x3x9 filter=4x3x3)
NARROW=(conv src=1x2x4 filter=2x2x1)
# A sanitizer would otherwise take over the faults that are meant to kill the worker.
export ASAN_OPTIONS=handle_abort=0

check() { "$REFOPS" check --backend "$PLUGINS/faulty.so" "$@"; }
field() { sed -n "s/^  $1: //p" <<<"$output" | head -n 1; }

# finds ALGORITHM PATTERN: the case fails so, and its replay line fails too.
finds() {
    expect 1 "FAIL $1: [^"$'\n'"]*"$'\n'"  $2.*0 passed, 1 failed, 0 skipped$" \
        check --algo "$1" "${@:3}" "${CASE[@]}"
    expect 1 "FAIL $1: .*0 passed, 1 failed" eval "$(field replay) --shrink 0"
}

expect 0 'right +1 +0 +0 +11.*1 passed, 0 failed, 0 skipped$' check --algo right "${CASE[@]}"
expect 0 '3 passed, 0 failed' check --algo within-slack,aligned,leaves-rounding "${CASE[@]}" data=normal
expect 1 '^$' test -e refops-failures

finds skips-last 'wrong \(guarded run\): 1 of 56 wrong; dst\[1,3,6\].*never written'
finds accumulates 'wrong \(guarded run\).*cause: the result is added'
finds beta-zero 'wrong \(repeat run\)'
finds workspace-unset 'wrong \(guarded run\)'
finds sums-beyond 'wrong \(guarded run\): 1 of 56 wrong; dst\[1,3,6\] is nan'
finds store-after 'memory \(guarded run\): 4 guard bytes .* just past the end of dst'
finds store-and-decline 'memory \(guarded run\): 4 guard bytes .* just past the end of dst'
finds store-before 'memory \(guarded run\): .* 8 bytes before the start of dst'
finds workspace-overrun 'memory \(guarded run\): .* just past the end of the workspace'
finds changes-input 'memory \(guarded run\): the input filter was changed, first at element 35'
finds load-after 'memory \(page-after run\): .* 12 bytes past the end of src'
finds beyond-slack 'memory \(page-after run\): .* 16 bytes past the end of src'
finds load-before 'memory \(page-before run\): .* 4 bytes before the start of filter'
finds assumes-aligned 'wrong \(misaligned run\)'
finds assumes-dense 'wrong \(pitched run\)'
finds store-in-gap 'memory \(sliced run\): .* in a gap of dst'
finds no-broadcast 'wrong \(broadcast run\)'
finds stale-filter "wrong \(new-data run\).*right when it is a process's first call"
finds stale-act 'wrong \(new-act run\)'
finds relu-wrong 'wrong \(new-act run\).*shrunk to 2 input elements: [a-z0-9= ]* act=relu'
finds relu-overrun 'memory \(new-act run\).*shrunk to 2 input elements: [a-z0-9= ]* act=relu. *memory \(guarded'
finds crash 'crash \(guarded run\): it was killed by signal 6.*shrunk to 6 input elements'
finds exits 'crash \(guarded run\): it exited with status 0'
finds hang 'hang \(guarded run\): it did not return within 0.1 s' --timeout 0.1 --shrink 0
finds error 'error \(guarded run\): it returned an error: lost'
expect 1 'unstable \(repeat run\): .* in other bits' check --algo unstable "${CASE[@]}" act=relu
expect 1 'a replay may pass.*1 passed, 1 failed' check --algo wears-out "${CASE[@]}" "${NARROW[@]}"

# The run goes on after a crash, a hang or a lost device; otherwise one process serves all cases.
expect 1 '3 passed, 3 failed, 0 skipped$' \
    check --algo crash,hang,error --timeout 0.5 --shrink 0 "${CASE[@]}" "${NARROW[@]}"
FAULTY_OPEN=count expect 0 '^\[opened\]algorithm' check --algo right,aligned --suite smoke
FAULTY_OPEN=decline expect 77 'no device is plugged in.0 passed, 0 failed, 1 skipped$' check
FAULTY_OPEN=decline expect 77 'no device is plugged in' check --no-fork
FAULTY_OPEN=crash expect 1 'while it was being opened, it was killed' check
FAULTY_OPEN=close expect 1 'when it was closed.*1 passed, 1 failed' check --algo right "${CASE[@]}"
expect 1 'shrunk to 6 input' check --algo wide-wrong --no-fork "${CASE[@]}"

# Saved folders.
expect 1 'saved: my dir/wide-wrong-' check --algo wide-wrong --save 'my dir' "${CASE[@]}"
folder=$(field saved)
expect 1 '1 of 5 elements is wrong' "$REFOPS" verify "$folder"
expect 1 '0 passed, 1 failed' check --algo wide-wrong --no-save "$folder"
expect 1 "src=.*/src.npy.*wrong \(new-data run\)" check --algo stale-filter --no-save "$folder"
expect 1 '0 passed, 1 failed' eval "$(field replay) --no-save"
expect 1 'saved: crashes/crash-' check --algo crash --save crashes "${CASE[@]}"
expect 0 '' test -f "$(field saved)/dst.lo.npy"
touch file
expect 1 'not saved: .*file' check --algo wide-wrong --save file "${CASE[@]}"
expect 1 'replay: [^'$'\n'']* operands=full' check --algo wide-wrong --shrink 0 "${CASE[@]}" operands=full
expect 1 'replay: qemu x --algo crash conv' check --algo crash --replay-as 'qemu x' "${CASE[@]}"

# Counting.
expect 77 'NEVER RAN.*needs a better processor.*0 passed, 0 failed, 1 skipped$' \
    check --algo never,declines "${CASE[@]}"
expect 77 'takes .*0 passed, 0 failed, 1 skipped$' check --algo right pool src=1x1x4x4 window=2
expect 1 'enough cases for never.*1 passed, 1 failed, 0 skipped$' \
    check --algo right,never --min-cases 1 "${CASE[@]}"
expect 0 '6 passed, 0 failed' check --algo right conv 'src=1x2x{4..9}' filter=2x2x1
expect 0 '2 passed, 0 failed' check --algo right conv 'src=1x2x{4..9}' filter=2x2x1 --shard 3/3
# Several workers give what one does, in the same order, and each is restarted and closed.
sweep=(--algo right,wide-wrong,crash --shrink 0 --tap - conv 'src=1x2x{4..12}' filter=2x2x1)
expect 0 '^$' diff <(check "${sweep[@]}") <(check "${sweep[@]}" --jobs 4)
FAULTY_OPEN=count expect 0 '^(\[opened\]){3}algorithm' check --algo right --suite smoke --jobs 3
FAULTY_OPEN=close expect 1 '2 passed, 2 failed' check --algo right "${CASE[@]}" "${NARROW[@]}" -j 2
expect 1 'Stopped early.*1 passed, 2 failed' \
    check --algo wide-wrong --max-failures 2 --jobs 4 conv 'src=1x2x{4..9}' filter=2x2x1
expect 2 'needs worker processes' check --jobs 2 --no-fork
expect 2 'at most 256' check --jobs 257
# Coverage counts what was judged, and not what was offered.
expect 0 'of right:.conv: 1 of 1 paths met.*batch +1030 +1025 +1 of 1 +5\.\.1024.*not met: ncw f32 dense, at the extreme of group_channels.*of never:.conv: 0 of 1 paths met' \
    check --algo right,never --coverage conv src=1030x1x2 filter=1x1x1
expect 1 'Stopped early.*1 passed, 2 failed' \
    check --algo wide-wrong --max-failures 2 conv 'src=1x2x{4..9}' filter=2x2x1
expect 1 'group 1: 12 cases.*0 passed, 12 failed' \
    check --algo skips-last --shrink 0 conv 'src=1x2x{1..12}' filter=2x2x1
expect 0 'right +1 +0 +0 +2' check --algo right --runs sliced "${CASE[@]}"
expect 0 '[0-9] passed, 0 failed' "$REFOPS" check --backend reference --time 1 --seed 0
expect 0 'PASS right' check --algo right --count 20 --seed 5 --verbose
first=$output
expect 0 '' test "$first" = "$(check --algo right --count 20 --seed 5 --verbose)"
expect 0 '' test "$first" != "$(check --algo right --count 20 --seed 6 --verbose)"
mkdir suite && cp "$folder"/{src,filter}.npy suite/
printf 'conv src=src.npy filter=filter.npy\nconv src=lost.npy filter=1x1x1\n' >suite/mine.txt
expect 2 'INVALID right: .*lost.npy.*1 passed, 1 failed' check --algo right --suite suite/mine.txt

# Expected failures.
printf '\xef\xbb\xbf# known\r\nalgo=wide-wrong conv src=1x2x{5,6} pad=0 # why\r\n\r\n' >known.txt
wide=(conv 'src=1x2x{4..6}' filter=2x2x1)
expect 0 '1 passed, 0 failed, 2 skipped$' check --algo wide-wrong --expect known.txt "${wide[@]}"
expect 1 '1 passed, 2 failed' check --algo crash --shrink 0 --expect known.txt "${wide[@]}"
echo 'failure=wrong conv' >known.txt
expect 1 '1 passed, 2 failed' check --algo crash --shrink 0 --expect known.txt "${wide[@]}"
expect 0 'UNEXPECTED PASS.*known.txt:1 expects' check --algo right --expect known.txt "${wide[@]}"
expect 1 'FAIL.*known.txt:1 expects' check --algo right --expect known.txt --strict "${wide[@]}"
printf 'conv\nalgo=rihgt conv\n' >known.txt
expect 2 'known.txt:2: faulty has no algorithm "rihgt"' check --expect known.txt

# Reports.
expect 1 '' check --algo right,error,chatty --shrink 0 "${CASE[@]}" pool src=1x1x4 window=2 \
    --tap r.tap --junit r.xml --json r.json
expect 0 '1\.\.4.*not ok [0-9] - error: conv.*ok [0-9] - chatty: pool .* # SKIP takes' cat r.tap
expect 0 'tests="4" failures="1" errors="0" skipped="1"' cat r.xml
expect 0 '' grep -qF 'lost &#60;&#34;it&#34;&#62; &#38; #1 \ \x1b\xff&#10;é' r.xml
expect 0 '' grep -qF 'lost <\"it\"> & #1 \\ \u001b\\xff\né' r.json
expect 0 '^\{.*\}$' eval 'check --algo chatty --json - "${CASE[@]}" 2>/dev/null'
expect 2 'No space left' check --algo right --json /dev/full "${CASE[@]}"

# Bad usage.
expect 2 'check needs --backend' "$REFOPS" check
expect 2 'nothing is no file' "$REFOPS" check --backend nothing
expect 2 'cannot load the plug-in' "$REFOPS" check --backend file
expect 2 'does not export refops_plugin_v1' "$REFOPS" check --backend "$(dirname "$REFOPS")/librefops.so"
expect 2 'is none of all, guarded' check --runs guarded,
expect 2 'go with --suite random' check --suite smoke --seed 3
expect 2 'no time above 0' check --timeout soon
expect 2 'is not I/N' check --shard 0/2
expect 2 'no/such/r.xml' check --junit no/such/r.xml
expect 0 'algorithm aligned, aligned to 64.*allow operands=tf32' check --list
expect 0 'backends:.*reference' "$REFOPS" list

expect 0 '[0-9] passed, 0 failed, 0 skipped$' "$REFOPS" check --backend plain --suite smoke --shard 1/4
expect 0 'nested +1 +0 +0 +11' "$REFOPS" check --backend "$PLUGINS/nested.so" conv src=3x2x5x5 filter=2x2x3x3
finish
