"""The processor time of refops_verify on fp8, beside f16's; and on integers with floats."""

from integers import LAYERS, report

POOL = "pool src=1x112x112x64 window=3 stride=2"
SCALES = "src_scale=0.3 filter_scale=0.07"
FP8 = ("", "dst_dtype=f16", f"{SCALES} dst_dtype=bf16", "acc_bits=14")
LAYER = "src=2x64x28x28 filter=64x64x3x3 pad=1"
SHORT_SUMS = {
    "7x7 on 3 channels": "conv src=1x224x224x3 filter=64x7x7x3 stride=2 pad=3",
    "1x1, 24 to 144": "conv src=1x56x56x24 filter=144x1x1x24",
}
WEIGHTS = (("f16", "i8"), ("f16", "u4"), ("bf16", "i4"), ("f32", "i8"))
OPERATORS = {
    "Transposed": "conv_transpose src=1x64x28x28 filter=64x64x4x4 stride=2 pad=1",
    "Fused pooling": f"convpool {LAYER} bias=auto act=relu pool_window=2",
    "Fused pooling, no bias": f"convpool {LAYER} pool_window=2",
    "Data gradient": f"conv_backward_data {LAYER}",
    "Filter gradient": f"conv_backward_filter {LAYER}",
}


def comparisons():
    layers = {name: f"{layer} layout=nhwc" for name, layer in (LAYERS | SHORT_SUMS).items()}
    for name, layer in layers.items():
        for data in ("exact", "normal"):
            for keys in FP8:
                line = f"{layer} data={data}"
                yield f"{name}, {data}, {keys}", f"{line} dtype=f8e4m3 {keys}", f"{line} dtype=f16"
            yield f"{name}, {data}, f8e5m2", f"{line} dtype=f8e5m2", f"{line} dtype=f16"
    for name, layer in OPERATORS.items():
        for data in ("exact", "normal"):
            line = f"{layer} data={data}"
            for keys in ("f8e4m3", "f8e5m2", f"f8e4m3 {SCALES}"):
                yield f"{name}, {data}, {keys}", f"{line} dtype={keys}", f"{line} dtype=f16"
    others = {
        "Maximum": f"{POOL} layout=nhwc",
        "Average": f"{POOL} layout=nhwc mode=avg",
        "add": "elemwise a=1000000 b=1000000 fn=add",
    }
    for name, line in others.items():
        yield name, f"{line} dtype=f8e4m3", f"{line} dtype=f16"
    for name, layer in layers.items():
        int8 = f"{layer} bias=auto dtype=i8 src_scale=0.3"
        yield f"{name}, i8 into f32, to i8", f"{int8} dst_dtype=f32", f"{int8} dst_scale=900"
        for data in ("exact", "normal"):
            for dtype, weights in WEIGHTS:
                usual = f"{layer} dtype={dtype} data={data}"
                line = f"{usual} filter_dtype={weights} filter_scale=0.003"
                yield f"{name}, {data}, {dtype} with {weights} weights", line, usual


if __name__ == "__main__":
    report(comparisons())
