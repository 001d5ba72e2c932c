# `refops check --exec`: the kernels of faulty.c behind refops_target.c, and links that misbehave.
source "$(dirname "$0")/../support/cli.sh"
# These frames' lengths and CRCs are from Python's zlib.
DESCRIBED='refops backend 60 3910908271\nversion 1\nname canned\naccepts elemwise fn=identity dtype=u8\n'
OTHER='refops backend 21 1029195905\nversion 1\nname other\n'
LATER='refops backend 10 3881091240\nversion 2\n'
COLOURED='refops backend 28 3241450165\nversion 1\nname x\ncolour red\n'
SEVEN='refops done 1 1281784366\n\007'
READY='refops ready 0 0\n'
CASE=(conv src=2x3x9 filter=4x3x3)
NARROW=(conv src=1x2x4 filter=2x2x1)
export ASAN_OPTIONS=handle_abort=0
ln -s "$(dirname "$REFOPS")/tests/target/faulty" served

check() { "$REFOPS" check --exec ./served --no-save "$@"; }
field() { sed -n "s/^  $1: //p" <<<"$output" | head -n 1; }
# finds ALGORITHM PATTERN
finds() {
    expect 1 "FAIL $1: [^"$'\n'"]*"$'\n'"  $2.*0 passed, 1 failed, 0 skipped$" \
        check --algo "$1" --shrink 0 "${@:3}" "${CASE[@]}"
}

expect 0 'algorithm right, reproducible, strided.*aligned, aligned to 64.*allow operands=tf32' check --list
expect 0 'right +1 +0 +0 +9.*3 passed, 0 failed' check --algo right,aligned,within-slack -j 2 "${CASE[@]}"
finds skips-last 'wrong \(guarded run\): 1 of 56 wrong; dst\[1,3,6\].*never written' --shrink 1
finds beta-zero 'wrong \(repeat run\)'
finds workspace-unset 'wrong \(guarded run\)'
finds sums-beyond 'wrong \(guarded run\): 1 of 56 wrong; dst\[1,3,6\] is nan'
finds store-after 'memory \(guarded run\): 4 guard bytes .* just past the end of dst'
finds store-and-decline 'memory \(guarded run\): 4 guard bytes .* just past the end of dst'
finds store-before 'memory \(guarded run\): .* 8 bytes before the start of dst'
finds workspace-overrun 'memory \(guarded run\): .* just past the end of the workspace'
finds changes-input 'memory \(guarded run\): the input filter was changed'
finds store-in-gap 'memory \(sliced run\): .* in a gap of dst'
finds assumes-aligned 'wrong \(misaligned run\)'
finds no-broadcast 'wrong \(broadcast run\)'
finds stale-act 'wrong \(new-act run\)'
finds chatty 'error \(guarded run\): its answer is no frame.*It sent: hello from the kernel'
expect 1 'shrunk to 6 input elements.*saved: ' "$REFOPS" check --exec './served 9999' --algo wide-wrong "${CASE[@]}"
expect 1 "replay: .* check --exec './served 9999' --algo wide-wrong" eval "$(field replay) --shrink 0"
expect 1 '1 of 5 elements' "$REFOPS" verify refops-failures/*

# The target is started again after each of these.
for fork in '' --no-fork; do
    expect 1 'exited with status 0.*did not answer within 0.5 s.*returned an error: lost.*3 passed, 3 failed' \
        check --algo exits,hang,error --timeout 0.5 --shrink 0 $fork "${CASE[@]}" "${NARROW[@]}"
done
expect 77 'needs a better processor' check --algo never "${CASE[@]}"
expect 0 "more than the target's 5000 bytes.*1 passed, 0 failed, 1 skipped" \
    "$REFOPS" check --exec './served 5000' --algo right "${NARROW[@]}" conv src=1x2x400 filter=2x2x1
expect 77 "more than the target's 10 bytes" "$REFOPS" check --exec './served 10' --algo right "${CASE[@]}"
FAULTY_OPEN=decline expect 77 'no device is plugged in.0 passed, 0 failed, 1 skipped$' check --algo right
FAULTY_OPEN=exit expect 1 'before it described itself, it exited with status 0' check --junit r.xml
expect 0 'failures="1"' cat r.xml
FAULTY_OPEN=banner expect 0 '^faulty is loaded.algorithm' check --algo right "${CASE[@]}"
expect 1 'closed, the command exited with status 3.*1 passed, 1 failed' \
    "$REFOPS" check --exec './served; exit 3' --algo right "${CASE[@]}"
expect 2 'the shell cannot run ./missing' "$REFOPS" check --exec ./missing
expect 2 'not both' check --backend reference

# A byte that changes on its way to the target is no wrong result.
expect 1 'error .*a frame was damaged on its way' \
    "$REFOPS" check --exec "sed -u 's/^conv.groups 1/conv.groups 2/;/^dst.junk/q' | ./served" \
    --algo right --shrink 0 "${CASE[@]}"

# says TEXT: a target that prints that, whatever it is asked.
printf '\007' >seven.bin
says() {
    "$REFOPS" check --exec "printf '$1'; cat >/dev/null" --shrink 0 --runs guarded "${@:2}" \
        elemwise a=seven.bin:1 fn=identity dtype=u8
}
expect 0 '^booting refops demo.algorithm.*1 passed' says "booting refops demo\n> $DESCRIBED$READY$SEVEN"
expect 0 '^\\xff\\x1bc.0{100}.algorithm' says "\377\033c\r\n$(printf %0100d 0)\n$DESCRIBED$READY$SEVEN"
expect 0 '1 passed' says "$SEVEN$DESCRIBED$READY$SEVEN"
expect 0 'algorithm right' "$REFOPS" check --exec 'head -n 2 >/dev/null; ./served' --list # it misses a hello
expect 1 'error .*wrong CRC' says "$DESCRIBED$READY${SEVEN%7}6"
expect 1 'announced 4000000000 bytes of results, not 1' says "$DESCRIBED${READY}refops done 4000000000 0\n"
expect 1 'announced 4000000000 bytes of text' says "${DESCRIBED}refops error 4000000000 0\n"
expect 1 'announced 4000000000 bytes of text' says 'refops backend 4000000000 0\n'
expect 1 'no frame.*sent: refops done 4294967297' says "$DESCRIBED${READY}refops done 4294967297 0\n"
expect 1 'a frame of the wrong kind' says "$DESCRIBED$SEVEN"
expect 1 'hang .*did not answer' says "$DESCRIBED$READY${SEVEN%\\007}" --timeout 0.1
expect 1 'starts with "version 2"' says "$LATER"
expect 1 'does not know: colour red' says "$COLOURED"
expect 1 'make it raw' says 'refops backend 0 0\r\n'
expect 1 'the link echoes' "$REFOPS" check --exec cat
expect 1 'sent 65536 bytes and no frame' "$REFOPS" check --exec 'cat /dev/zero'
expect 1 'describes another backend' "$REFOPS" check --suite smoke \
    --exec "mkdir once 2>/dev/null && printf '$DESCRIBED' || printf '$OTHER'; cat >/dev/null"

# Nothing that the command started outlives refops, even if that is killed: else `cat` would wait.
outlives() {
    FAULTY_HANGS=hangs "$REFOPS" check --exec 'sleep 100 & ./served' --algo hang "${CASE[@]}" &
    until [[ -d hangs ]]; do sleep 0.01; done
    kill -KILL $!
}
expect 0 '' eval 'outlives 2>&1 | timeout 20 cat'
finish
