# make check-peers. The instruction set is pinned, since it decides which kernels run.
. tests/support/tally.sh
export ONEDNN_MAX_CPU_ISA=AVX2 REFOPS_XNNPACK_ISA=avx2 OMP_NUM_THREADS=1

if ! grep -qw avx2 /proc/cpuinfo; then
    echo "skipped: the expected failures are those of x86 with AVX2"
    echo "0 passed, 0 failed, 1 skipped"
    exit 0
fi

for peer in onednn xnnpack; do
    check=("$BUILD/refops" check --backend "$BUILD/plugins/$peer.so" --save "$BUILD/failures"
        --expect "backends/$peer/expected-failures.txt")
    tally "${check[@]}" --suite default --strict
    tally "${check[@]}" --suite models --runs guarded
done
tally bash tests/peers/deviations.sh
finish
