# make check-miopen-stand-in.
. tests/support/count.sh
export LD_LIBRARY_PATH=$BUILD/miopen${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
check=("$BUILD/refops" check --backend "$BUILD/plugins/miopen.so" --save "$BUILD/failures")

for test in failures saved_indices; do
    tally "$BUILD/miopen/test_$test"
done
# One run a case: the adapter keeps no state, and copies each tensor from wherever it lies.
tally "${check[@]}" --suite default --shard "${SHARD:-1/7}" --runs guarded --min-cases 50 \
    --expect backends/miopen/expected-failures.txt --strict
# The bias pass in every layout, and each family in every run, although Find has met the problem.
layers=(conv '{src=2x3x4x5 filter=4x3x3x3,src=2x4x5x3 filter=4x3x3x3 layout=nhwc}' bias=auto
    conv src=1x1x2x1 filter=2x1x1x1 bias=auto layout=nhwc
    conv src=2x3x4x5x3 filter=4x2x2x2x3 layout=ndhwc bias=auto)
families=(--algo conv_implicit_gemm,conv_gemm,conv_direct)
expect 0 '12 passed, 0 failed, 0 skipped$' "${check[@]}" "${families[@]}" "${layers[@]}"
expect 1 '' grep warning <<<"$output"
MIOPEN_FIND_MODE=DYNAMIC_HYBRID expect 0 'warning: conv_direct took 4 cases and then declined' \
    "${check[@]}" --algo conv_direct "${layers[@]}"
expect 77 'cannot tell' "${check[@]}" conv src=1x2x3x4x2 filter=2x1x1x1x1 groups=2 layout=ndhwc
echo "MIOpen itself did not run: this was a stand-in."
finish
