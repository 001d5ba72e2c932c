#!/usr/bin/env bash
# pip.sh FOLDER: installs the Python package in each way that users do, and uses it.
# FOLDER holds manylinux/ and dist/. The other two ways take what is committed.
built=$(realpath "$1")
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
source "$(dirname "$0")/../support/cli.sh"
export CFLAGS=${CFLAGS:--O0} # the library is compiled three times

install_and_use() {
    venv/bin/pip uninstall --yes refops &&
        venv/bin/pip install --no-cache-dir --no-compile "$1" &&
        venv/bin/python -I - <<'PYTHON'
import numpy as np, refops
x, w = np.float32([[[1, 2, 3]]]), np.float32([[[1, 10]]])
assert refops.reference("conv", src=x, filter=w).value.tolist() == [[[21, 32]]]
assert refops.check(lambda case: case.a + case.b, "smoke", accepts="elemwise fn=add").passed
assert refops.check(lambda case: case.a + case.b, ["elemwise fn=add a=2 b=2"], isolate="spawn").passed
PYTHON
}
without_tools() { PATH=$scratch/venv/bin "$@"; }

expect 0 '' "$python" -m venv venv
expect 0 '' without_tools install_and_use "$built"/manylinux/*-py3-none-manylinux*.whl
expect 0 '' install_and_use "$built"/dist/*.tar.gz
if [[ -e $ROOT/.git ]]; then
    git clone --quiet "$ROOT" 'my checkout' 2>/dev/null
    expect 0 '' install_and_use "$scratch/my checkout"
    expect 0 '' install_and_use "git+file://$ROOT"
else
    skip 'pip install from a checkout: this is no git repository'
    skip 'pip install from a git URL: this is no git repository'
fi
finish
