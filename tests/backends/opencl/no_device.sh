# Without a device, the check says why and exits 77.
PLUGIN=$(realpath "$BUILD/plugins/opencl.so")
REFOPS=$(realpath "$BUILD/refops")
. "$(dirname "$0")/../../support/cli.sh"

mkdir no_vendors
expect 77 'no OpenCL device;' env OCL_ICD_VENDORS=no_vendors/ "$REFOPS" check --backend "$PLUGIN"
expect 77 "has 'abacus' in its name" env REFOPS_OPENCL_DEVICE=abacus "$REFOPS" check --backend "$PLUGIN"
finish
