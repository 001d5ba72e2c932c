# make check-miopen-stand-in.
. tests/support/tally.sh
export LD_LIBRARY_PATH=$BUILD/miopen${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
check=("$BUILD/refops" check --backend "$BUILD/plugins/miopen.so" --save "$BUILD/failures"
    --expect backends/miopen/expected-failures.txt)

for test in rules failures saved_indices; do
    tally "$BUILD/miopen/test_$test"
done
# Tensors are copied to the device, so where the other runs put them on the host changes nothing.
tally "${check[@]}" --suite default --runs guarded --min-cases 50 --strict
tally "${check[@]}" --suite smoke
echo "MIOpen itself did not run: this was a stand-in."
finish
