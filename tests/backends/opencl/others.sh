# make check-opencl-all: two implementations beside PoCL.
. tests/support/count.sh
check=("$BUILD/refops" check --backend "$BUILD/plugins/opencl.so" --save "$BUILD/failures")

# Mesa's rusticl on the processor: another compiler, and a device that flushes subnormals.
rusticl() {
    LP_CL=1 RUSTICL_ENABLE=llvmpipe REFOPS_OPENCL_DEVICE=rusticl "${check[@]}" --runs guarded "$@"
}

if rusticl pool src=1x1x2x2 window=2 &>/dev/null || (($? != 77)); then
    tally rusticl --suite default --shard "${SHARD:-1/19}" --min-cases 50 \
        --expect tests/backends/opencl/rusticl-failures.txt
    tally rusticl --min-cases 2 '{pool,pool_backward}' src=1x2x7x9 window=3 stride=2 pad=1 \
        'mode={max,avg}' '{data=subnormal ftz=1,data=subnormal dtype=f16,data=subnormal}'
else
    skip "rusticl has no device (Debian: mesa-opencl-icd)"
fi

# Oclgrind interprets the kernels, and logs races, uninitialised reads, stray accesses and misuse
# of the API. It cannot follow optimised code, which has the instruction `freeze`.
findings=$BUILD/opencl/oclgrind.log
oclgrind_with() {
    oclgrind --data-races --uniform-writes --uninitialized --check-api --log "$findings" \
        --build-options "-cl-opt-disable $1" "${check[@]}" --no-fork --runs guarded --shrink 0 "${@:2}"
}

if command -v oclgrind >/dev/null; then
    tally oclgrind_with '' --suite tests/backends/opencl/kernels.suite --min-cases 2
    expect 0 '^$' cat "$findings"
    # It must see a race if all work-items are made to write one output.
    expect 1 '' oclgrind_with '-Dget_global_id(axis)=0' --no-save pool src=1x1x4x4 window=2
    expect 0 'data race' cat "$findings"
else
    skip "no oclgrind"
fi
finish
