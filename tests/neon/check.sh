# `make check-neon`. NEON is the folder of the built programs. EMULATOR, if set, runs them.
. "$(dirname "$0")/../support/cli.sh"
read -ra emulator <<<"$EMULATOR"
if [[ $EMULATOR ]] && ! command -v "${emulator[0]}" >/dev/null; then
    skip "the NEON backend needs AArch64, or ${emulator[0]} (Debian: qemu-user)"
    finish
    exit
fi

# counted TITLE COMMAND...: shows the command's output, and adds up its closing line.
counted() {
    local title=$1 status counts
    shift
    output=$("$@" 2>&1)
    status=$?
    printf '%s\n' "$title" "$output" | sed '1!s/^/    /'
    if [[ ${output##*$'\n'} =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed,\ ([0-9]+)\ skipped$ ]]; then
        counts=("${BASH_REMATCH[@]:1}")
    else
        counts=(0 1 0)
    fi
    [[ $status == 0 || ${counts[1]} != 0 ]] || counts[1]=1
    passed=$((passed + counts[0])) failed=$((failed + counts[1])) skipped=$((skipped + counts[2]))
}

vector_loops() {
    "$OBJDUMP" -d --no-show-raw-insn "$NEON/neon.so" |
        awk -v functions="$1" -f "$ROOT/tests/neon/vector_loops.awk"
}

check() {
    "${emulator[@]}" "$NEON/check" --save "$NEON/failures" "$@"
}

counted "Hot loops" vector_loops '^kernel_'
expect 1 'a loop holds the scalar' vector_loops '^(write_planes|convolve|add_tap)'
counted "Dispatch" "${emulator[@]}" "$NEON/dispatch"
counted "Vector bodies, tails and borders" check --suite "$ROOT/tests/neon/lanes.suite"
counted "The default suite" check --suite default --min-cases 50
counted "Random cases" check --suite random --seed 1 --count 60
expect 0 'pool_stride1 .* times' "${emulator[@]}" "$NEON/bench" "pool src=1x1x4x4 window=2 stride=1"

# An Armv8.0 core must get the widening kernel, and never meet a newer instruction.
if [[ $EMULATOR == qemu-aarch64* ]]; then
    counted "Dispatch on a Cortex-A53" "${emulator[@]}" -cpu cortex-a53 "$NEON/dispatch"
fi
finish
