"""The processor time of refops_verify on i16, 4-bit and quantised cases, as a ratio to i8's."""

import time

from refops import _native
from refops._loaded import Loaded

LAYERS = {
    "3x3, 128 channels": "conv src=1x28x28x128 filter=128x3x3x128 pad=1",
    "3x3, 512 channels": "conv src=1x28x28x512 filter=512x3x3x512 pad=1",
    "1x1, 512 to 128": "conv src=1x28x28x512 filter=128x1x1x512",
    "3x3 on 7x7, 512 channels": "conv src=1x7x7x512 filter=512x3x3x512 pad=1",
    "Depthwise": "conv src=1x56x56x144 filter=144x3x3x1 groups=144 pad=1",
}
SCALED = "layout=nhwc bias=auto dst_scale=3001 requant=fixed_double"
PAIR = "elemwise a=1000000 b=1000000 dtype=i8"
SCALES = "a_scale=0.021 a_zero=3 b_scale=0.013 dst_scale=0.037"


def comparisons():
    for name, layer in LAYERS.items():
        for types in ("dtype=i16", "dtype=i8 filter_dtype=i4"):
            yield f"{name}, {types}", f"{layer} {SCALED} {types}", f"{layer} {SCALED} dtype=i8"
    for mode in ("max", "avg"):
        pool = f"pool src=1x112x112x64 layout=nhwc window=3 stride=2 mode={mode}"
        yield f"Pooling, {mode}, dtype=i16", f"{pool} dtype=i16", f"{pool} dtype=i8"
    for fn in ("add", "mul", "prelu"):
        for requant in ("float", "fixed_double"):
            line = f"{PAIR} fn={fn} {SCALES} requant={requant}"
            yield f"{fn}, requant={requant}", line, f"{PAIR} fn={'add' if fn == 'add' else 'mul'}"
    line = "elemwise a=1000000 b=1000000 fn=add_sigmoid"
    yield "add_sigmoid, to f16", f"{line} dtype=i8 {SCALES}", f"{line} dtype=f16"


def seconds(loaded):
    start = time.process_time()
    status = _native.call("refops_verify", loaded.call, 0, _native.Verdict())
    assert status == _native.OK
    return time.process_time() - start


def report(rows):
    for name, *lines in rows:
        cases = [Loaded(line) for line in lines]
        for loaded in cases:
            _native.call("refops_compute", loaded.call)
        rounds = [[seconds(loaded) for loaded in cases] for _ in range(9)]
        ours, usual = map(min, zip(*rounds, strict=True))
        print(f"{name:52} {1e3 * ours:6.1f} ms {ours / usual:5.2f}")


if __name__ == "__main__":
    report(comparisons())
