#!/usr/bin/env bash
# Installs the package in each way that users do, into a fresh venv, and uses it.
# $1 holds the wheel and the sdist. The other two ways take what is committed.
set -euo pipefail
dist=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
passed=0 failed=0 skipped=0
export CFLAGS=${CFLAGS:--O0} # the library is compiled three times

try() {
    "${PYTHON:-python3}" -m venv --clear "$work/venv"
    if "$work/venv/bin/pip" install --no-cache-dir --no-compile "$2" >"$work/log" 2>&1 &&
        "$work/venv/bin/python" -I - >>"$work/log" 2>&1 <<'PYTHON'; then
import numpy as np, refops
x, w = np.float32([[[1, 2, 3]]]), np.float32([[[1, 10]]])
assert refops.reference("conv", src=x, filter=w).value.tolist() == [[[21, 32]]]
assert refops.check(lambda case: case.a + case.b, "smoke", accepts="elemwise fn=add").passed
PYTHON
        passed=$((passed + 1))
    else
        cat "$work/log"
        echo "FAIL: pip install from $1"
        failed=$((failed + 1))
    fi
}

try "the wheel" "$dist"/*.whl
try "the sdist" "$dist"/*.tar.gz
if [[ -e .git ]]; then
    git clone --quiet . "$work/my checkout" 2>/dev/null
    try "a checkout" "$work/my checkout"
    try "a git URL" "git+file://$PWD"
else
    echo "SKIP: a checkout and a git URL; this is no git repository"
    skipped=2
fi
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
