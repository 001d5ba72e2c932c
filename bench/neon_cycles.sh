#!/usr/bin/env bash
# Usage: neon_cycles.sh OBJECT...   llvm-mca's estimate for the NEON inner loops and scalar rivals.
set -euo pipefail
if ! command -v llvm-mca >/dev/null; then
    echo "skipped: the estimate needs llvm-mca (Debian: llvm)"
    exit
fi
CORES=(cortex-a55 neoverse-n1)
ROUNDS=100
code=$("$OBJDUMP" -d --no-show-raw-insn "$@")

# inner_loop FUNCTION: its longest run from a backward branch's target to that branch, with no other
# branch between.
inner_loop() {
    awk -v name="<$1>:" '
        /^[0-9a-f]+ <.*>:$/ { inside = $2 == name }
        !inside || !/^ *[0-9a-f]+:\t/ { next }
        {
            line_at[substr($1, 1, length($1) - 1)] = ++lines
            is_branch = $2 ~ /^(b|bl|b\...|cbn?z|tbn?z|ret)$/
            for (i = 4; i <= NF; i++)
                if ($i ~ /^</) target = $(i - 1)
            sub(/^[^\t]*\t/, ""); sub(/[0-9a-f]+ <.*/, "."); text[lines] = $0
            if (!is_branch) next
            start = line_at[target]
            if (start > last_branch && lines - start > last - first) { first = start; last = lines }
            last_branch = lines; target = ""
        }
        END { for (i = first; last && i <= last; i++) print text[i]; exit !last }' <<<"$code"
}

# cycles FUNCTION UNITS CORE: for each of the units that one round of its loop does.
cycles() {
    inner_loop "$1" | llvm-mca -mtriple=aarch64 -mcpu="$3" -iterations=$ROUNDS |
        awk -v units=$(($2 * ROUNDS)) '/^Total Cycles:/ { printf "%.2f", $3 / units }'
}

echo "An estimate by llvm-mca, not a measurement: cycles per unit, vector / scalar."
printf '%-30s %-8s%16s%16s\n' loop unit "${CORES[@]}"
while read -r vector units unit scalar; do
    printf '%-30s %-8s' "${vector#kernel_}" "$unit"
    for core in "${CORES[@]}"; do
        ours=$(cycles "$vector" "$units" "$core")
        theirs=$(cycles "$scalar" 1 "$core")
        printf '%16s' "$ours / $theirs"
    done
    echo
done <<'END'
kernel_pool_MAX_F32_c1_w3_s2  4    output   scalar_max_f32
kernel_pool_AVG_F32_c1_w3_s2  4    output   scalar_avg_f32
kernel_pool_MAX_I8_c1_w3_s2   16   output   scalar_max_i8
kernel_conv_f32               32   product  scalar_conv_f32
kernel_depthwise_f32          16   product  scalar_conv_f32
kernel_conv_i8_dot            128  product  scalar_conv_i8
kernel_conv_i8_widening       128  product  scalar_conv_i8
END
