"""A 2-D convolution in Triton, as a product of tiles: output channels by pixels."""

import torch
import triton
import triton.language as tl

TILE = 32


@triton.jit
def conv2d_tile(
    src, weight, dst,
    src_n, src_c, src_h, src_w,
    weight_o, weight_c, weight_h, weight_w,
    dst_n, dst_o, dst_h, dst_w,
    in_height, in_width, out_channels, out_height, out_width, pixels,
    stride_h, stride_w, pad_h, pad_w,
    TERMS: tl.constexpr, KH: tl.constexpr, KW: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    pixel = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    o = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    n, oh, ow = (
        pixel // (out_height * out_width),
        pixel // out_width % out_height,
        pixel % out_width,
    )

    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, TERMS, TILE):
        term = first + tl.arange(0, TILE)
        c, kh, kw = term // (KH * KW), term // KW % KH, term % KW
        ih = oh * stride_h - pad_h + kh[:, None]
        iw = ow * stride_w - pad_w + kw[:, None]
        inside = (ih >= 0) & (ih < in_height) & (iw >= 0) & (iw < in_width)
        x = tl.load(
            src + n * src_n + c[:, None] * src_c + ih * src_h + iw * src_w,
            mask=inside & (pixel < pixels) & (term < TERMS)[:, None],
            other=0.0,
        )
        w = tl.load(
            weight + o * weight_o + (c * weight_c + kh * weight_h + kw * weight_w)[None, :],
            mask=(o < out_channels) & (term < TERMS)[None, :],
            other=0.0,
        )
        total += tl.dot(w, x, input_precision="ieee")  # TF32 would need allow="operands=tf32"

    place = dst + n * dst_n + o * dst_o + oh * dst_h + ow * dst_w
    tl.store(place, total, mask=(o < out_channels) & (pixel < pixels))


def conv2d(
    src: torch.Tensor,
    weight: torch.Tensor,
    dst: torch.Tensor,
    stride: tuple[int, ...],
    pad: tuple[int, ...],
) -> None:
    batch, out_channels, out_height, out_width = dst.shape
    pixels = batch * out_height * out_width
    conv2d_tile[triton.cdiv(pixels, TILE), triton.cdiv(out_channels, TILE)](
        *(src, weight, dst, *src.stride(), *weight.stride(), *dst.stride()),
        *(*src.shape[2:], out_channels, out_height, out_width, pixels, *stride, *pad),
        *(weight[0].numel(), *weight.shape[2:], TILE),
    )
