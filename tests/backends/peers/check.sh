# make check-peers. The instruction set is pinned, since it decides which kernels run.
. tests/support/count.sh
export ONEDNN_MAX_CPU_ISA=AVX2 REFOPS_XNNPACK_ISA=avx2 OMP_NUM_THREADS=1

if ! grep -qw avx2 /proc/cpuinfo; then
    skip "the expected failures are those of x86 with AVX2"
    finish
fi

check() {
    "$BUILD/refops" check --backend "$BUILD/plugins/$1.so" --save "$BUILD/failures" "${@:2}"
}

# A fifth of the suite, to save time. SHARD=1/1 runs all of it.
for peer in onednn xnnpack; do
    tally check $peer --suite default --shard "${SHARD:-1/5}" --min-cases 50 \
        --expect "backends/$peer/expected-failures.txt"
done
# Left out here: oneDNN's reference loops, which take minutes, and its i8 kernels, which deviate.
tally check onednn --suite models --runs guarded \
    --algo conv_packed,conv_direct,conv_u8_packed,pool_direct,pool_packed
tally check xnnpack --suite models --runs guarded
tally check onednn --suite tests/backends/peers/padded_blocks.suite
tally bash tests/backends/peers/deviations.sh
finish
