#!/usr/bin/env bash
# Usage: check.sh host|stand-in|cuda|rocm|bench. mk/gpu.mk builds the plug-ins and sets the rest.
set -u
source tests/support/count.sh

REFOPS=$BUILD/refops
PLUGINS=$BUILD/plugins
TILES=tests/backends/gpu/tiles.suite

# check SECONDS PLUGIN ARGUMENT...: fails if it takes longer. $under is a tool to run it under.
under=()
check() {
    tally timeout --verbose "$1" "${under[@]}" "$REFOPS" check --backend "$2" \
        --save "$BUILD/failures" "${@:3}"
}

# Only status 77 is a skip: after any other, the checks run and show what is wrong.
has_device() {
    local answer
    answer=$("$REFOPS" check --backend "$1" --no-save pool src=1x1x4x4 window=2 2>&1)
    [[ $? == 77 ]] || return 0
    skip "$1: $(sed -n 's/^  //p' <<<"$answer")"
    return 1
}

# A sanitizer sees where a device buffer ends only if no guard follows it.
check_host() {
    [[ ! $HAVE_ASAN ]] || export REFOPS_DEVICE_GUARDS=0
    tally "$BUILD/tests/backends/gpu/shim_test"
    tally "$BUILD/tests/backends/gpu/saved_index" "$PLUGINS/gpu-host.so"
    check 900 "$PLUGINS/gpu-host.so" --suite default --shard "${SHARD:-1/13}" --min-cases 50 --runs sliced
    check 600 "$PLUGINS/gpu-host.so" --suite "$TILES" --min-cases 1
}

check_stand_in() {
    [[ $HAVE_CUDNN ]] || { skip "the cuDNN adapter: no CUDA toolkit with cuDNN" && return; }
    local plugin=$BUILD/tests/backends/gpu/cudnn-stand-in.so
    # In one process, so that a leak checker sees every descriptor.
    check 600 "$plugin" --suite random --count 300 --min-cases 10 --no-fork --runs guarded
    check 600 "$plugin" --suite smoke --algo fused_fma,data_0_default,pool_backward
    # The benchmark must find an algorithm on both sides of each case. Its times mean nothing here.
    expect 0 '' "$BUILD/bench/gpu" "$PLUGINS/gpu-host.so" "$plugin" tests/backends/gpu/bench.cases
    expect 0 '^4$' grep -c 'cudnn .* ours takes' <<<"$output"
}

# At most 190 s.
check_our_kernels() {
    tally timeout --verbose 10 "$BUILD/tests/backends/gpu/saved_index" "$1"
    check 100 "$1" --suite default --shard "${SHARD:-1/5}" --min-cases 50
    check 30 "$1" --suite "$TILES" --min-cases 1
    check 50 "$1" --suite models --runs guarded
}

# At most 195 s. cuDNN's own calls to the runtime may fail on purpose, so those are not reported.
check_sanitized() {
    local ours=$PLUGINS/cuda.so once=(--no-fork --runs guarded)
    local tool=(compute-sanitizer --error-exitcode 1 --report-api-errors no --tool)
    local under=("${tool[@]}" memcheck)
    check 45 "$ours" --suite "$TILES" "${once[@]}"
    [[ ! $HAVE_CUDNN ]] || check 80 "$PLUGINS/cudnn.so" --time 20 "${once[@]}"
    for name in racecheck synccheck; do
        under=("${tool[@]}" "$name")
        check 35 "$ours" --time 10 --algo conv_tiled,conv_grouped_tiled,convpool_tiled "${once[@]}"
    done
}

check_cuda() {
    [[ $HAVE_NVCC ]] || { skip "CUDA: no nvcc" && return; }
    has_device "$PLUGINS/cuda.so" || return
    nvidia-smi -L
    check_our_kernels "$PLUGINS/cuda.so"
    if [[ $HAVE_CUDNN ]]; then
        check 130 "$PLUGINS/cudnn.so" --time 90 --shrink 1
    else
        skip "cuDNN: no cudnn.h; set CUDNN_HOME"
    fi
    if command -v compute-sanitizer >/dev/null; then
        REFOPS_DEVICE_GUARDS=0 check_sanitized
    else
        skip "compute-sanitizer: not installed"
    fi
}

check_rocm() {
    if [[ ! $HAVE_HIPCC ]]; then
        skip "HIP: no hipcc"
    elif has_device "$PLUGINS/hip.so"; then
        check_our_kernels "$PLUGINS/hip.so"
    fi
    # ROCm names a card gfx90a and so on. "AMD" would also match PoCL on an AMD processor.
    export REFOPS_OPENCL_DEVICE=gfx
    if [[ ! $HAVE_OPENCL ]]; then
        skip "OpenCL: no CL/cl.h"
    elif has_device "$PLUGINS/opencl.so"; then
        check 50 "$PLUGINS/opencl.so" --time 30
        check 140 "$PLUGINS/opencl.so" --suite tests/backends/opencl/tiles.suite
    fi
    # MIOpen compiles kernels for each new shape, so it gets a time and not a list.
    if has_device "$PLUGINS/miopen.so"; then
        check 110 "$PLUGINS/miopen.so" --time 60 --expect backends/miopen/expected-failures.txt
    fi
}

bench() {
    [[ $HAVE_CUDNN ]] || { skip "no CUDA toolkit with cuDNN" && return; }
    has_device "$PLUGINS/cuda.so" || return 0
    nvidia-smi -L
    timeout --verbose 480 "$BUILD/bench/gpu" "$PLUGINS/cuda.so" "$PLUGINS/cudnn.so" bench/gpu.cases
}

case $1 in
host) check_host ;;
stand-in) check_stand_in ;;
cuda) check_cuda ;;
rocm) check_rocm ;;
bench) bench; exit ;;
esac
finish
