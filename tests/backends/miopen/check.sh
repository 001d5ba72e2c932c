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
echo "MIOpen itself did not run: this was a stand-in."
finish
