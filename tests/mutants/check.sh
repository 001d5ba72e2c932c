#!/usr/bin/env bash
# check.sh MUTANT: the default suite passes the honest kernel, and catches and explains each fault.
MUTANT=$1
source "$(dirname "$0")/common.sh"

# narrow PATTERN FAULT...: the cases that are fitted to the pattern still catch these.
narrow() {
    local pattern=$1 name
    shift
    for name; do
        MUTANT_ACCEPTS=$pattern expect 1 ' 1 failed' "$MUTANT" "$name" --fail-fast --no-save --shrink 0 \
            --runs guarded
    done
}

# The honest kernels get a share of the suite, for time. SHARD=1/1 runs all of it.
for name in honest honest-functions honest-chains; do
    hunt "$name" --shard "${SHARD:-1/9}"
done &
honest=$!
while IFS=';' read -r name twin cause where; do
    hunt "$name"
    expect 0 '^1$' cat "$name.status"
    expect 0 "FAIL.*($where)" cat "$name.txt"
    if [[ -n $cause && -z $(field "$name" cause) ]]; then
        # The first case may be too plain to tell rivals apart. One of the next must.
        expect 1 "\"cause\": \"$cause\"" "$MUTANT" "$name" --max-failures 10 --no-save --shrink 0 --json -
    else
        expect 0 "^$name: $cause\$" echo "$name: $(field "$name" cause)"
    fi
    shrunk_size "$name" >>sizes
    # What is printed as a replay must fail alone, and not because the case is unfair.
    read -ra replay <<<"$(field "$name" replay | cut -d' ' -f2-)"
    expect 1 '0 passed, 1 failed' "$MUTANT" "$name" --no-save --shrink 0 "${replay[@]}"
    expect 0 '1 passed, 0 failed' "$MUTANT" "$twin" --no-save "${replay[@]}"
done < <("$MUTANT" | grep -v ^honest)
narrow 'conv layout=nhwc dtype=f16 kernel=3x3' tail-skipped same-negative layout-guessed sum-in-f16
narrow 'pool layout=nchw44 dtype=i8 window=5 stride=2 mode=max' ceil-extra-window count-16-bits
# A convention gets its `allow` line, and a fault that wider intervals would accept gets none.
for pair in 'tf32 operands=tf32' 'flushes ftz=1' 'tie-rule ties=last' hswish-constant bf16-truncates; do
    read -r name key <<<"$pair"
    "$MUTANT" "$name" --count 250 --no-save --shrink 0 >advice.txt
    expect 0 '^FAIL' grep ^FAIL advice.txt
    expect 0 "^$key\$" sed -n 's/^ *\.allow = "\(.*\)"/\1/p' advice.txt
done
# Its lost gradient is subnormal, but it keeps other subnormals.
lost=(pool_backward src=1x1x257x259 mode=avg window=257x259 dtype=f16 seed=3)
expect 1 'ftz=1 would clear' "$MUTANT" f16-divisor --no-save --shrink 0 "${lost[@]}"
expect 1 '1 passed, 1 failed' "$MUTANT" f16-divisor --no-save --shrink 0 "${lost[@]}" \
    pool_backward src=1x1x4x4 mode=avg window=2 dtype=f16 data=subnormal
expect 1 '' grep -q ftz=1 <<<"$output"
# An average's line has no `ties`, but the maximum that the new-key run makes of it gets the declared one.
MUTANT_ALLOW=ties=last expect 0 ' 0 failed' "$MUTANT" tie-rule --suite smoke --no-save
wait "$honest"
for name in honest honest-functions honest-chains; do
    expect 0 '^0$' cat "$name.status"
    expect 0 '[0-9]{4} passed, 0 failed' cat "$name.txt"
done
# The covering design's cases get their stages, or none of them would run.
expect 1 '' grep 'takes only the chains' honest-chains.txt
# A few random cases join features that two different patterns name, and so neither takes them.
expect 0 '[0-9]{4} passed, 0 failed, [0-9]{1,2} skipped' cat honest.txt

echo "$(wc -l <sizes) faults; the median shrunk case has $(median <sizes) input elements"
expect 0 '' test "$(median <sizes)" -le 64
finish
