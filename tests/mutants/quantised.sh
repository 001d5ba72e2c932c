#!/usr/bin/env bash
# quantised.sh MUTANT: the default suite passes the honest kernel of quantised.c, and catches and
# explains each of its faults.
MUTANT=$1
source "$(dirname "$0")/common.sh"

hunt honest --shard "${SHARD:-1/3}"
expect 0 '[0-9]{4} passed, 0 failed' cat honest.txt
while IFS=';' read -r name cause; do
    # The first case may be too plain to tell rivals apart. One of the next must.
    expect 1 "${cause:+\"cause\": \"$cause\"}" "$MUTANT" "$name" --max-failures 5 --no-save --shrink 0 --json -
    expect 0 "^${cause:+($cause)}\$" echo "$(grep -o '"cause": "[^"]*' <<<"$output" | cut -d'"' -f4 | sort -u)"
    hunt "$name"
    read -ra replay <<<"$(field "$name" replay | cut -d' ' -f2-)"
    expect 1 '0 passed, 1 failed' "$MUTANT" "$name" --no-save --shrink 0 "${replay[@]}"
    expect 0 '1 passed, 0 failed' "$MUTANT" honest --no-save "${replay[@]}"
done < <("$MUTANT" | sed 1d)
finish
