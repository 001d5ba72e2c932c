# `make check-neon`. NEON is the folder of the built programs. EMULATOR, if set, runs them.
here=$(dirname "$0")
. "$here/../../support/count.sh"
read -ra emulator <<<"$EMULATOR"
if [[ $EMULATOR ]] && ! command -v "${emulator[0]}" >/dev/null; then
    skip "the NEON backend needs AArch64, or ${emulator[0]} (Debian: qemu-user)"
    finish
fi

run() {
    "${emulator[@]}" "$NEON/$1" "${@:2}"
}

check() {
    run check --save "$NEON/failures" --replay-as "${EMULATOR:+$EMULATOR }$NEON/check" "$@"
}

vector_loops() {
    "$OBJDUMP" -d --no-show-raw-insn "$NEON/neon.so" |
        awk -v functions="$1" -f "$here/vector_loops.awk"
}

# catches_planted_fault ALGORITHM: the default suite fails it, and shrinks the case to 64 inputs.
# A seventh is enough, and saves fitting the whole suite again for each.
catches_planted_fault() {
    expect 1 'shrunk to ([1-5]?[0-9]|6[0-4]) input' \
        run faulty --algo "$1" --shard 1/7 --fail-fast --runs guarded --no-save
}

# An Armv8.0 core must get the widening kernel, and never meet a newer instruction.
dispatch_on_cortex_a53() {
    QEMU_CPU=cortex-a53 run dispatch
}

# default_suite STATUS: what that suite printed and returned.
default_suite() {
    cat "$NEON/default.log"
    return "$1"
}

# Emulation is slow, so a thirteenth of the default suite runs beside the rest, with the two runs
# that find wrong values and stray accesses. The random cases get every run.
check --suite default --shard "${SHARD:-1/13}" --runs guarded,page-after --min-cases 50 \
    >"$NEON/default.log" 2>&1 &
default_pid=$!

tally vector_loops '^kernel_'
expect 1 'a loop holds the scalar' vector_loops '^(write_planes|convolve|add_tap)$' # the fallback
tally run dispatch
[[ $EMULATOR != qemu-aarch64* ]] || tally dispatch_on_cortex_a53
expect 0 'pool_stride1.*times' run bench 'pool src=1x1x4x4 window=2 stride=1'
catches_planted_fault pool_max_3x3_stride2
catches_planted_fault pool_nchw44_f32
catches_planted_fault conv_i8_widening
# These are about where loads and stores fall. The runs that seek stale state would repeat each for
# every key, and only the fallback takes strides: the random cases have those.
tally check --suite "$here/lanes.suite" --runs repeat,misaligned,page-after,page-before
tally check --suite random --seed 1 --count 800 --min-cases 50
wait $default_pid
tally default_suite $?
finish
