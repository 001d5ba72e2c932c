# make check-opencl.
. tests/support/count.sh
# Or PoCL would compile each kernel again for each size of work-group, which takes most of the time.
export POCL_WORK_GROUP_SPECIALIZATION=0
check=("$BUILD/refops" check --backend "$BUILD/plugins/opencl.so" --save "$BUILD/failures")

tally "$BUILD/opencl/test_tiling"
tally "${check[@]}" --suite default --shard "${SHARD:-1/13}" --min-cases 50
tally "${check[@]}" --suite tests/backends/opencl/tiles.suite --runs repeat,misaligned,pitched,sliced
tally "$BUILD/opencl/test_saved_indices"
tally "$BUILD/opencl/test_group_limit"
tally bash tests/backends/opencl/no_device.sh
finish
