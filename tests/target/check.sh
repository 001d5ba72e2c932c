# The example kernel on an emulated Cortex-M55, and tables for boards with no link.
source "$(dirname "$0")/../support/cli.sh"
BOARD=$ROOT/examples/board
STRICT=(-std=c11 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -I"$ROOT/include")
QEMU='qemu-system-arm -M mps3-an547 -display none -semihosting -kernel'

# ---- Every kind of call in a table means what its case does: the reference accepts its own result.

cat >cases.txt <<'END'
conv src=1x2x4x4 filter=2x2x3x3 dtype=i8 dst_scale=600 per_channel=1 requant={float,fixed_double}
conv src=1x2x4x4 filter=2x2x3x3 dtype=i8 filter_dtype=i4 dst_scale=60 src_zero=-3 clamp_min=-7
conv src=1x2x4x4 filter=2x2x3x3 clamp_min=-inf clamp_max=0.1 act=leaky_relu alpha=0.3 pad_mode=reflect pad=1
conv src=1x2x6x6 filter=2x2x3x3 dtype=f16 then mul b=0.3 then add b=1x2x1x1 then pool window=2
pool src=1x1x4x4 window=2 index=image index_dtype=u8
pool_backward src=1x1x4x4 window=2 index=image saved_index=auto
elemwise a=5 b=1 fn=mul then sub b=0.5
elemwise a=scalar fn=relu
elemwise a=5 b=5 fn=add dtype=i8 a_scale=0.1 b_scale=0.3 dst_scale=0.4 a_zero=3
END
cat >reference.c <<'END'
#include "all/all.table.h"
#include <refops.h>
#include <stdio.h>
#include <string.h>
int main(void)
{
    int right = 0, wrong_before = 0;
    for (const refops_table_row_1 *row = all_cases; row < all_cases + ALL_CASE_COUNT; row++) {
        refops_error error = {0};
        memset(all_outputs, 0x5a, sizeof all_outputs);
        wrong_before += row->count_wrong() > 0;
        if (refops_compute(row->call, &error) == REFOPS_OK && row->count_wrong() == 0)
            right++;
        else
            printf("%s: %s %s\n", row->folder, row->line, error.message);
    }
    printf("%d right, %d wrong before\n", right, wrong_before);
    return right != ALL_CASE_COUNT;
}
END
build_reference() {
    "$1" "${STRICT[@]}" reference.c "$(dirname "$REFOPS")/librefops.a" -lm -pthread -o reference
}
expect 0 'wrote 10 folders in all.its table is all.table.h' "$REFOPS" golden -o all --suite cases.txt --format c
expect 0 '^$' build_reference clang
expect 0 '^10 right, 10 wrong before$' ./reference
expect 0 'all.table-2-of-3.h' "$REFOPS" golden -o all --suite smoke --format c --shard 2/3
expect 1 'write this table again|No such file' build_reference cc
expect 0 '' "$REFOPS" golden -o all --suite smoke --format c
expect 0 '^$' build_reference cc
expect 0 '^[0-9]+ right' ./reference

# ---- The target's file needs nothing from outside.

undefined_symbols() {
    "$@" "${STRICT[@]}" -ffreestanding -fno-stack-protector -c "$ROOT/target/refops_target.c" &&
        nm -u refops_target.o
}
M55=(clang --target=thumbv8.1m.main-none-eabihf -mcpu=cortex-m55)
expect 0 '^$' undefined_symbols cc -O2
expect 0 '^$' undefined_symbols "${M55[@]}" -Oz -nostdlibinc
expect 0 '^$' undefined_symbols "${M55[@]}" -O0 -nostdlibinc

if ! command -v qemu-system-arm >/dev/null || ! command -v ld.lld >/dev/null; then
    skip "the Cortex-M55 needs qemu-system-arm and lld"
    finish
fi

# ---- The board. Its enumerators are short, as with arm-none-eabi-gcc, so no struct is the host's.

M55+=("${STRICT[@]}" -O2 -ffreestanding -fshort-enums -I"$BOARD")
expect 0 '^$' "${M55[@]}" -c "$ROOT/target/refops_target.c" "$BOARD/m55.c"

# firmware NAME SED_SCRIPT [OBJECT]: NAME.elf, with the kernel so changed.
firmware() {
    sed "$2" "$BOARD/kernel.c" >"$1.c"
    [[ -z $2 ]] || expect 1 '' cmp "$1.c" "$BOARD/kernel.c"
    expect 0 '^$' "${M55[@]}" -nostdlib -fuse-ld=lld -Wl,-e,0 -T "$BOARD/m55.ld" "$1.c" m55.o \
        "${3:-refops_target.o}" -o "$1.elf"
}
check() { "$REFOPS" check --exec "$QEMU $1.elf" "${@:2}"; }
field() { sed -n "s/^  $1: //p" <<<"$output" | head -n 1; }
LAYER=(conv src=2x9x9x5 filter=6x3x3x5 layout=nhwc dtype=i8 dst_scale=900 pad=1 bias=auto src_zero=-7)

firmware right ''
expect 0 "[0-9]{3} passed, 0 failed" check right --shard 1/8
expect 0 "more than the target's 262144 bytes.*1 passed, 0 failed, 1 skipped" \
    check right "${LAYER[@]}" conv src=1x400x400x1 filter=1x1x1x1 layout=nhwc dtype=i8 dst_scale=900

# Padding stands for the zero point, and this kernel takes it for a stored 0.
WRONG='s/src_zero : 0)/src_zero : -call->conv->quant.src_zero)/'
firmware wrong "$WRONG"
expect 1 'wrong \(guarded run\).*cause: [^'$'\n'']*padding.*shrunk to [1-9] input elements' check wrong "${LAYER[@]}"
expect 1 '0 passed, 1 failed' eval "$(field replay) --shrink 0"

# It stores whole words, whatever is left of the output.
firmware overrun 's/^    return 0;/    for (int64_t oc = g->dst_channels; oc % 4; oc++) *dst++ = 0;\n&/'
expect 1 'memory \(guarded run\): 2 guard bytes .* just past the end of dst.*shrunk to 2 input elements' \
    check overrun "${LAYER[@]}"

firmware faults 's/^    return 0;/    if (g->batch == 2) __builtin_trap();\n    while (g->batch == 3) __asm__ volatile("wfi");\n&/'
expect 1 'hard fault.*crash .*exited with status 1.*hang .*1 passed, 2 failed' \
    check faults --shrink 0 --timeout 2 conv 'src={2,3,1}x2x2x1' filter=1x1x1x1 layout=nhwc dtype=i8 dst_scale=9

# ---- With no link, the same backend runs a table. This takes the place of refops_target.c.

expect 0 'its table is t.table.h' "$REFOPS" golden -o t --suite smoke --format c --allow requant=fixed_single \
    --accepts 'conv layout=nhwc dtype=i8 dst_dtype=i8 groups=1 bias=* src_zero=* per_channel=*'
cat >loop.c <<'END'
#include "t/t.table.h"
#include <refops/target.h>
void refops_serve(const refops_backend *backend, const refops_target *target)
{
    for (size_t i = 0; i < T_CASE_COUNT; i++) {
        refops_call call;
        for (size_t k = 0; k < sizeof call; k++) /* there is no memcpy */
            ((char *)&call)[k] = ((const char *)t_cases[i].call)[k];
        call.workspace = target->memory;
        backend->algorithms->run(NULL, &call, NULL);
        target->write(NULL, t_cases[i].count_wrong() ? "x" : ".", 1);
    }
}
END
expect 0 '^$' "${M55[@]}" -c loop.c
firmware right '' loop.o
expect 0 '^\.{10,}$' timeout 20 $QEMU right.elf
firmware wrong "$WRONG" loop.o
expect 0 '^[.x]*x[.x]*$' timeout 20 $QEMU wrong.elf
finish
