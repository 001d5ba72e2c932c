"""The layers that the benchmark runs."""

from dataclasses import dataclass


def sizes_text(*sizes: int) -> str:
    return "x".join(map(str, sizes))


@dataclass(frozen=True)
class Conv:
    """A convolution padded by half its kernel."""

    channels: int
    filters: int
    size: int
    kernel: int
    stride: int = 1
    groups: int = 1
    depth: int = 0  # 0 for a 2-D layer

    @property
    def image(self) -> tuple[int, ...]:
        plane = (self.size, self.size)
        return (self.depth, *plane) if self.depth else plane

    @property
    def filter_shape(self) -> tuple[int, ...]:
        taps = (self.kernel,) * len(self.image)
        return (self.filters, self.channels // self.groups, *taps)

    @property
    def is_dense_3x3(self) -> bool:
        return self.kernel == 3 and self.groups == 1 and self.channels > 3

    @property
    def name(self) -> str:
        stride = f" /{self.stride}" if self.stride > 1 else ""
        groups = f" g{self.groups}" if self.groups > 1 else ""
        return (
            f"{self.channels}>{self.filters} {sizes_text(*self.image)}"
            f" k{self.kernel}{stride}{groups}"
        )

    @property
    def keys(self) -> str:
        return f"stride={self.stride} pad={self.kernel // 2} groups={self.groups}"

    def case(self, batch: int, *, channels_last: bool = False) -> str:
        src, weights = (batch, self.channels, *self.image), self.filter_shape
        if channels_last:
            src, weights = ((sizes[0], *sizes[2:], sizes[1]) for sizes in (src, weights))
        layout = " layout=nhwc" * channels_last
        return f"conv src={sizes_text(*src)} filter={sizes_text(*weights)} {self.keys}{layout}"


@dataclass(frozen=True)
class Pool:
    mode: str
    channels: int
    size: int
    window: int
    stride: int
    pad: int = 0

    @property
    def name(self) -> str:
        return f"{self.mode} {self.channels} {self.size}x{self.size} w{self.window} /{self.stride}"

    @property
    def keys(self) -> str:
        return f"mode={self.mode} window={self.window} stride={self.stride} pad={self.pad}"

    def case(self, batch: int) -> str:
        return f"pool src={sizes_text(batch, self.channels, self.size, self.size)} {self.keys}"


def resnet50() -> list[Conv]:
    """Version 1.5, in which the 3x3 layers have the stride."""
    layers = [Conv(3, 64, 224, 7, 2)]
    channels, size = 64, 56
    for width, stride in [(64, 1), (128, 2), (256, 2), (512, 2)]:
        smaller = size // stride
        layers += [
            Conv(channels, width, size, 1),
            Conv(width, width, size, 3, stride),
            Conv(width, 4 * width, smaller, 1),
            Conv(channels, 4 * width, size, 1, stride),
            Conv(4 * width, width, smaller, 1),
            Conv(width, width, smaller, 3),
        ]
        channels, size = 4 * width, smaller
    return list(dict.fromkeys(layers))


def mobilenet_v2() -> list[Conv]:
    layers = [
        Conv(3, 32, 224, 3, 2),
        Conv(32, 32, 112, 3, groups=32),
        Conv(32, 16, 112, 1),
    ]
    channels, size = 16, 112
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = 6 * channels
            layers += [
                Conv(channels, wide, size, 1),
                Conv(wide, wide, size, 3, stride, groups=wide),
                Conv(wide, width, size // stride, 1),
            ]
            channels, size = width, size // stride
    return list(dict.fromkeys([*layers, Conv(320, 1280, 7, 1)]))


NETWORKS = {
    "ResNet-50": resnet50(),
    "MobileNetV2": mobilenet_v2(),
    "grouped 3-D": [
        Conv(128, 128, 28, 3, groups=32, depth=8),
        Conv(256, 256, 14, 3, groups=32, depth=4),
        Conv(64, 128, 28, 3, 2, groups=4, depth=8),
        Conv(64, 64, 28, 3, groups=64, depth=8),
    ],
}

POOLS = [
    Pool("max", 64, 112, 3, 2, 1),
    Pool("max", 128, 112, 2, 2),
    Pool("max", 512, 14, 2, 2),
    Pool("max", 256, 20, 5, 1, 2),
    Pool("avg", 128, 56, 2, 2),
    Pool("avg", 256, 35, 3, 1, 1),
    Pool("avg", 2048, 7, 7, 7),
]

# One of each kind, for the work beyond forward f32 convolutions.
LAYERS = [Conv(128, 128, 28, 3), Conv(512, 128, 28, 1), Conv(144, 144, 56, 3, groups=144)]
