# make check-opencl.
. tests/support/count.sh
check=("$BUILD/refops" check --backend "$BUILD/plugins/opencl.so" --save "$BUILD/failures")

tally "$BUILD/opencl/test_tiling"
tally "${check[@]}" --suite default --shard "${SHARD:-1/7}" --min-cases 50
tally "${check[@]}" --suite tests/backends/opencl/tiles.suite
tally "$BUILD/opencl/test_saved_indices"
tally "$BUILD/opencl/test_group_limit"
tally bash tests/backends/opencl/no_device.sh
finish
