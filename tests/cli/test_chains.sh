#!/usr/bin/env bash
# Chains through golden, verify, export, explain and check.
source "$(dirname "$0")/../support/cli.sh"

FIRST='conv src=1x3x6x6 filter=4x3x3x3 dtype=f16'
CHAIN="$FIRST then mul b=4x1x1 then add b=0.1 then tanh then pool window=2"
expect 0 '' "$REFOPS" golden -o chain --format c $CHAIN
expect 0 'format=2 .* then mul b=b1.npy b_dtype=f16 then add b=0.1 .*then tanh then pool' cat chain/case.txt
expect 0 'PASS' "$REFOPS" verify chain got.dst=chain/dst.npy
expect 0 'PASS' "$REFOPS" verify chain got.dst=chain/dst.npy --plain acc=f16
expect 0 'STAGE2_B \(0.1f\)' cat chain/chain.h
expect 0 'STAGE4_POOL_TAPS_W 2' cat chain/chain.h
expect 0 '' "${CC:-cc}" -fsyntax-only -w -x c chain/chain.h

expect 0 '' "$REFOPS" golden -o short $FIRST then mul b=4x1x1 then add b=0.1 then pool window=2
expect 1 'stage 3, tanh, is missing' "$REFOPS" verify chain got.dst=short/dst.npy
expect 0 'add +\[0,3,3,3\] +b = 0.1 ' "$REFOPS" explain chain --at 0,3,1,1
expect 2 'cannot show a chain' "$REFOPS" explain chain --html page.html

expect 0 '1 passed' "$REFOPS" check --backend reference $CHAIN

finish
