# Exported files in the tools they are for: C compilers without a library, and a Verilog simulator.
source "$(dirname "$0")/../support/cli.sh"
STRICT=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

# Every dtype of an output or an index, and every row of the lo/hi table.
cat >cases.txt <<'END'
conv src=1x2x5x5 filter=2x2x3x3 pad=1 bias=auto data={normal,special} dtype={f32,f16,bf16}
conv src=1x1x4x4 filter=4x1x3x3 pad=1 data=special seed={2,3,4} act={identity,tanh} dtype={f32,f16}
pool src=1x2x8x8 window=2 data=special nan={any,propagate} dtype={f32,f16,bf16}
elemwise a=40 b=40 fn=mul data=subnormal ftz=1
elemwise a=scalar fn=relu
conv src=1x2x4x4 filter=2x2x3x3 dtype=i8
conv src=1x2x4x4 filter=2x2x3x3 dtype={i8,u8} dst_scale=600 per_channel=1 requant={fixed,fixed_double}
conv src=1x2x4x4 filter=2x2x3x3 dtype=i8 dst_scale=600 filter_scale=0.5 src_zero=-3 clamp_min=-7
pool src=1x1x4x4 window=2 index=image index_dtype={u8,u16,u32,u64,i32,i64}
conv_backward_data src=1x2x5 filter=2x2x3 stride=2
conv_backward_filter src=1x1x3x3x3 filter=2x1x2x2x2
pool_backward src=1x1x4x4 window=2 mode=avg
convpool src=1x1x6x6 filter=2x1x3x3 act=sigmoid pool_mode=avg pool_window=2
END
expect 0 'wrote' "$REFOPS" golden -o all --suite cases.txt --format c,hex

rows_of_table() {
    for lo in all/*/dst.lo.hex; do paste "$lo" "${lo/.lo./.hi.}"; done | awk '
        { lo = $1 ""; hi = $2 "" }
        lo == "7fc00000" { print (hi == lo ? "only-nan" : "value-or-nan") }
        lo == "7f800000" && hi == "ff800000" { print "unjudged" }
        lo ~ /^3f......$/ && hi ~ /^3f/ && lo != hi { print (lo < hi ? "interval" : "interval-or-nan") }
        ' | LC_ALL=C sort -u | xargs
}
expect 0 '^interval interval-or-nan only-nan unjudged value-or-nan$' rows_of_table

{
    for header in all/*/*.h; do printf '#include "%s"\n#include "%s"\n' "$header" "$header"; done
    echo 'static const struct output CASES[] = {'
    sed -n 's/^static inline size_t \(all.*\)_check_\([a-z_]*\)(.*/\1 \2/p' all/*/*.h |
        while read -r name tensor; do
            array=${name}_$tensor
            echo "{${array^^}_DTYPE, ${array^^}_COUNT, sizeof *$array, $array, ${array}_lo," \
                "${array}_hi, ${name}_check_$tensor},"
        done
    echo '};'
} >cases.h

# The object may need nothing from outside; the host's start-up code then calls its one function.
for compiler in 'gcc -std=c99 -O2' 'clang -std=c11 -O1' 'g++ -std=c++17 -O0 -x c++'; do
    rm -f harness harness.o
    expect 0 '^$' $compiler "${STRICT[@]}" -ffreestanding -nostdinc -I. -fno-stack-protector \
        -isystem "$(${compiler%% *} -print-file-name=include)" -Dmain=run_cases \
        -c "$ROOT/tests/cli/export_harness.c" -o harness.o
    expect 0 '^$' nm -u harness.o
    expect 0 '' cc harness.o -o harness -Wl,--defsym=main="$(nm harness.o | awk '$2 == "T" { print $3 }')"
    expect 0 '^$' ./harness
done

# A core with no FPU needs no floating-point routine.
printf '#include "%s"\nsize_t run(const float *y) { return all_0001_conv_check_dst(y, NULL); }\n' \
    all/0001-conv/all_0001_conv.h >m0.c
expect 0 '^$' clang --target=thumbv6m-none-eabi -Os "${STRICT[@]}" -ffreestanding -c m0.c -o m0.o
expect 1 '^$' grep -E '__aeabi_(f|d|.*2[fd])' <(nm -u m0.o)

if command -v iverilog >/dev/null; then
    simulate() { iverilog "$@" -o pool "$ROOT/examples/max_pool.v" && vvp -n pool && "$REFOPS" verify rtl; }
    expect 0 'wrote' "$REFOPS" golden -o rtl --format hex pool src=1x1x4x4 window=2 dtype=i8
    expect 0 '^PASS' simulate
    expect 1 '^FAIL' simulate -DUNSIGNED
    expect 2 'element 2 is xx, with unknown' simulate -DSHORT
else
    skip 'the hex files were not simulated: iverilog is missing'
fi
finish
