#!/usr/bin/env bash
# Usage: check.sh host|stand-in|cuda|rocm|bench. mk/gpu.mk builds the plug-ins and sets the rest.
set -u
source tests/support/count.sh

REFOPS=$BUILD/refops
PLUGINS=$BUILD/plugins
TILES=tests/backends/gpu/tiles.suite
# The runs that look different from the device. The others move tensors only on the host, or seek
# stale state, which needs no suite of sizes.
DEVICE_RUNS=repeat,misaligned,pitched,sliced,transposed,broadcast
NO_CUDNN="cuDNN: not in the toolkit, the system or python3's packages; set CUDNN_HOME"
CUDNN_EXPECTED=(--expect backends/cudnn/expected-failures.txt)
CUDNN_POOLINGS=pool,pool_max_deterministic,pool_max_not_propagate_nan,pool_backward
CUDNN_POOLINGS+=,pool_backward_atomic_f32,pool_backward_atomic_f16,pool_backward_atomic_bf16

# On a card, all steps share this many seconds, which leaves two of ten minutes for the build.
CARD_SECONDS=480
deadline='' steps=()

# step SECONDS COMMAND...: one that takes longer is told to stop, reports what it has, and fails.
step() {
    local limit=$1 started=$SECONDS
    shift
    [[ ! $deadline ]] || limit=$((limit < deadline - started ? limit : deadline - started))
    ((limit > 0)) || { skip "no time is left for $*" && return; }
    tally timeout --verbose --kill-after 15 "$limit" "$@"
    steps+=("$its_passed passed, $its_failed failed in $((SECONDS - started)) of $limit s: $*")
}

# check SECONDS PLUGIN ARGUMENT...: $under is a tool to run it under.
under=()
check() {
    step "$1" "${under[@]}" "$REFOPS" check --backend "$2" --save "$BUILD/failures" "${@:3}"
}

# on_card FUNCTION: ends with a line for each step, since the reports may be long.
on_card() {
    deadline=$CARD_SECONDS
    "$1"
    ((${#steps[@]} == 0)) || printf '%s\n' "-- The steps:" "${steps[@]}"
}

# Only status 77 is a skip: after any other, the checks run and show what is wrong.
has_device() {
    local answer
    answer=$(timeout --kill-after 15 30 "$REFOPS" check --backend "$1" --no-save --shrink 0 \
        pool src=1x1x4x4 window=2 2>&1)
    [[ $? == 77 ]] || return 0
    skip "$1: $(sed -n 's/^  //p' <<<"$answer")"
    return 1
}

# A sanitizer sees where a device buffer ends only if no guard follows it.
check_host() {
    [[ ! $HAVE_ASAN ]] || export REFOPS_DEVICE_GUARDS=0
    tally "$BUILD/tests/backends/gpu/shim_test"
    tally "$BUILD/tests/backends/gpu/saved_index" "$PLUGINS/gpu-host.so"
    check 900 "$PLUGINS/gpu-host.so" --suite default --shard "${SHARD:-1/29}" --min-cases 50 --runs sliced
    check 600 "$PLUGINS/gpu-host.so" --suite "$TILES" --min-cases 1 --runs "$DEVICE_RUNS"
    check 600 "$PLUGINS/gpu-host.so" --suite smoke --runs all
}

check_stand_in() {
    [[ $HAVE_CUDNN ]] || { skip "the cuDNN adapter: no CUDA toolkit with cuDNN" && return; }
    local plugin=$BUILD/tests/backends/gpu/cudnn-stand-in.so
    # In one process, so that a leak checker sees every descriptor.
    check 600 "$plugin" --suite random --count 300 --min-cases 10 --no-fork --runs guarded \
        "${CUDNN_EXPECTED[@]}"
    check 600 "$plugin" --suite smoke --algo fused_fma,data_0_default,pool_backward
    check 600 "$plugin" --algo pool,pool_max_deterministic,pool_max_not_propagate_nan --min-cases 4 \
        pool src=1x8x9x9 'window={2,3}' 'data={lowest,special}'
    expect 77 'NEVER RAN' "$REFOPS" check --backend "$plugin" pool src=1x1x4x4 window=2 nan=ignore
    check 600 "$plugin" --algo "$CUDNN_POOLINGS" --count 20 "${CUDNN_EXPECTED[@]}"
    STAND_IN_LACKS_A_LIBRARY=1 expect 1 PREREQUISITE_MISSING "$REFOPS" check --backend "$plugin" \
        --no-save --shrink 0 --algo forward_fft_fma conv src=1x1x4x4 filter=1x1x3x3
    # Two buffers serve all runs of these cases, unless a tool is to see their ends.
    local pools=("$REFOPS" check --backend "$plugin" --algo pool pool 'src=1x2x8x{4..9}' window=2)
    expect 0 'served 2 calls' "${pools[@]}"
    REFOPS_DEVICE_GUARDS=0 expect 0 'served 12 calls' "${pools[@]}" --runs guarded
    # With no other cuDNN, the build takes the wheel's. Only the commands are printed.
    local wheel=$BUILD/wheel/nvidia/cudnn
    mkdir -p "$wheel"/{include,lib} && touch "$wheel/include/cudnn.h"
    PYTHONPATH=$BUILD/wheel MAKEFLAGS= expect 0 'nvidia/cudnn/include .*-rpath [^;]*nvidia/cudnn/lib' \
        env -u CUDNN_HOME make -n BUILD="$BUILD/wheel" CUDA_HOME=none SYSTEM_CUDNN= \
        "$BUILD/wheel/plugins/cudnn.so"
    mkdir -p "$wheel/../cu13/lib"
    expect 0 'nvidia/cudnn/../cu13/lib$' \
        echo "$(CUDNN_HOME=$wheel find_nvrtc && printenv LD_LIBRARY_PATH)"
    # The benchmark must find an algorithm on both sides of each case. Its times mean nothing here.
    expect 0 '' "$BUILD/bench/gpu" "$PLUGINS/gpu-host.so" "$plugin" tests/backends/gpu/bench.cases
    expect 0 '^4$' grep -c 'cudnn .* ours takes' <<<"$output"
    expect 0 'of copy' "$BUILD/bench/gpu" "$PLUGINS/gpu-host.so" <(echo pool src=1x4x8x8 window=2)
    STAND_IN_LACKS_A_LIBRARY=1 expect 1 'forward_fft_fma FAILED.*ours takes.*window=2.*ours takes' \
        "$BUILD/bench/gpu" "$PLUGINS/gpu-host.so" "$plugin" \
        <(printf '%s\n' 'conv src=1x1x4x4 filter=1x1x3x3' 'pool src=1x1x4x4 window=2')
    # With the shim for a card, and the time already spent, no step starts.
    mkdir -p "$BUILD/late/plugins"
    ln -sf ../refops "$BUILD/late/refops"
    ln -sf ../../plugins/gpu-host.so "$BUILD/late/plugins/cuda.so"
    expect 0 'no time is left.*0 passed, 0 failed, 10 skipped' \
        env SECONDS=$CARD_SECONDS BUILD="$BUILD/late" bash "$0" cuda
}

# Every kernel, on both sides of its thresholds.
check_each_kernel() {
    step 20 "$BUILD/tests/backends/gpu/saved_index" "$1"
    check 30 "$1" --suite "$TILES" --min-cases 1 --shrink 1 --runs "$DEVICE_RUNS"
}

check_many_cases() {
    check 100 "$1" --suite default --shard "${SHARD:-1/5}" --min-cases 50 --shrink 1
    check 50 "$1" --suite models --shrink 1 --runs guarded
}

# sanitized TOOL SECONDS PLUGIN ARGUMENT...
# cuDNN's own calls to the runtime may fail on purpose, so those are not reported.
sanitized() {
    command -v compute-sanitizer >/dev/null || { skip "$1 on $3: no compute-sanitizer" && return; }
    local under=(compute-sanitizer --error-exitcode 1 --report-api-errors no --tool "$1")
    REFOPS_DEVICE_GUARDS=0 check "${@:2}" --no-fork --shrink 0 --runs guarded
}

# NVRTC, which cuDNN compiles kernels with, loads its built-ins by name and not from its own folder.
# Beside cuDNN's wheel, it has a wheel of its own.
find_nvrtc() {
    local folder
    for folder in "$CUDNN_HOME"/../{cu[0-9]*,cuda_nvrtc}/lib; do
        [[ ! -d $folder ]] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
    done
}

# The steps that tell most come first, in case the card is taken away.
check_cuda() {
    [[ $HAVE_NVCC ]] || { skip "CUDA: no nvcc" && return; }
    local ours=$PLUGINS/cuda.so cudnn=("$PLUGINS/cudnn.so" "${CUDNN_EXPECTED[@]}") tool
    has_device "$ours" || return
    nvidia-smi -L
    find_nvrtc
    check_each_kernel "$ours"
    if [[ $HAVE_CUDNN ]]; then
        # Shrinking starts cuDNN afresh several times an algorithm: too slow for all of them.
        check 45 "${cudnn[@]}" --time 10 --shrink 1 --algo "$CUDNN_POOLINGS"
        check 120 "${cudnn[@]}" --time 80 --shrink 0
    else
        skip "$NO_CUDNN"
    fi
    sanitized memcheck 45 "$ours" --suite "$TILES"
    check_many_cases "$ours"
    for tool in racecheck synccheck; do
        sanitized $tool 35 "$ours" --time 10 --algo conv_tiled,conv_grouped_tiled,convpool_tiled
    done
    [[ ! $HAVE_CUDNN ]] || sanitized memcheck 80 "${cudnn[@]}" --time 20
}

check_rocm() {
    # MIOpen is loaded by name, and ROCm does not always tell the loader of its folder.
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${ROCM_HOME:-/opt/rocm}/lib
    if [[ ! $HAVE_HIPCC ]]; then
        skip "HIP: no hipcc"
    elif has_device "$PLUGINS/hip.so"; then
        check_each_kernel "$PLUGINS/hip.so"
        check_many_cases "$PLUGINS/hip.so"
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
    [[ $HAVE_NVCC ]] || { skip "CUDA: no nvcc" && return; }
    has_device "$PLUGINS/cuda.so" || return 0
    nvidia-smi -L
    find_nvrtc
    [[ $HAVE_CUDNN ]] || skip "$NO_CUDNN"
    timeout --verbose $CARD_SECONDS "$BUILD/bench/gpu" "$PLUGINS/cuda.so" \
        ${HAVE_CUDNN:+"$PLUGINS/cudnn.so"} bench/gpu.cases
}

case $1 in
host) check_host ;;
stand-in) check_stand_in ;;
cuda) on_card check_cuda ;;
rocm) on_card check_rocm ;;
bench) bench; exit ;;
esac
finish
