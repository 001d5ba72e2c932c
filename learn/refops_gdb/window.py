"""The window of the plain loop that the program is stopped in."""

from collections.abc import Callable
from dataclasses import dataclass

import gdb

from .tensors import MOST_CELLS, Coordinates, Tensor, grid, number_text, side_by_side


@dataclass(frozen=True)
class Axis:
    """refops_axis, and whether the taps lie back to front."""

    input: int
    output: int
    taps: int
    stride: int
    dilation: int
    pad_begin: int
    pad_end: int
    flip: bool

    def under(self, output: int, tap: int) -> int:
        place = self.taps - 1 - tap if self.flip else tap
        return output * self.stride - self.pad_begin + place * self.dilation

    def window(self, output: int) -> list[int]:
        return [self.under(output, tap) for tap in range(self.taps)]

    def padded(self) -> range:
        return range(-self.pad_begin, self.input + self.pad_end)


class Loop:
    """The variables of a frame of one of the plain loops."""

    def __init__(self, frame: gdb.Frame, stage: str) -> None:
        self.frame = frame
        self.stage = frame.read_var(stage)
        flip = stage == "conv" and bool(self.stage["params"]["flip"])
        fields = ("input", "output", "taps", "stride", "dilation", "pad_begin", "pad_end")
        self.axes = {}
        for letter in "dhw":
            numbers = {field: int(self.stage[letter][field]) for field in fields}
            self.axes[letter] = Axis(**numbers, flip=flip)

    def get(self, name: str) -> int | None:
        """None if that variable's loop has not begun."""
        try:
            return int(self.frame.read_var(name))
        except ValueError:
            return None

    def __getitem__(self, name: str) -> int:
        return self.get(name) or 0

    def tensor(self, name: str) -> Tensor:
        return Tensor(self.stage[name])


def around(whole: range, marked: list[int]) -> range:
    """A small axis whole, and of a large one the part where the marks begin."""
    first, end = min([whole.start, *marked]), max([whole.stop, *(i + 1 for i in marked)])
    if end - first > MOST_CELLS:
        first = max(first, min(marked, default=first) - 1)
    return range(first, end)


def draw(
    tensor: Tensor,
    plane: Coordinates,
    extents: dict[str, range],
    marked: dict[str, list[int]],
    current: tuple[int | None, int | None],
    text: Callable[[Coordinates], str] | None = None,
) -> list[str]:
    """One plane, with [ ] round the marked cells and < > round the current one."""

    def cell(h: int, w: int) -> str:
        contents = (text or tensor.text)((*plane, h, w))
        if (h, w) == current:
            return f"<{contents}>"
        return f"[{contents}]" if h in marked["h"] and w in marked["w"] else f"{contents} "

    rows = around(extents["h"], marked["h"]) if tensor.plane_rank == 2 else None
    lines = [tensor.plane_name((*plane, 0)), *grid(rows, around(extents["w"], marked["w"]), cell)]
    if text:  # these cells are not in memory
        return lines
    if tensor.zero or tensor.has_zeros:
        lines.append(f"value = stored - {'zero point' if tensor.has_zeros else tensor.zero}")
    h, w = current
    if h is not None and w is not None and tensor.is_reordered() and tensor.holds((*plane, h, w)):
        lines.append(f"< > is at offset {tensor.offset((*plane, h, w))}")
    return lines


def draw_window(
    loop: Loop, tensor: Tensor, channel: int, text: Callable[[Coordinates], str] | None = None
) -> list[str]:
    extents = {letter: axis.padded() for letter, axis in loop.axes.items()}
    marked = {letter: axis.window(loop[f"o{letter}"]) for letter, axis in loop.axes.items()}
    plane = (loop["n"], channel, loop.axes["d"].under(loop["od"], loop["kd"]))
    return draw(tensor, plane, extents, marked, (loop.get("ih"), loop.get("iw")), text)


def draw_partner(loop: Loop, name: str, plane: Coordinates, kind: str) -> list[str]:
    """The other factor of a product, at its taps (`kind` k) or its outputs (o)."""
    tensor = loop.tensor(name)
    extents = {"h": range(tensor.sizes[3]), "w": range(tensor.sizes[4])}
    current = (loop.get(f"{kind}h"), loop.get(f"{kind}w"))
    return draw(tensor, plane, extents, {"h": [], "w": []}, current)


def draw_covering(loop: Loop, channel: int) -> list[str]:
    """The outputs whose window holds the pixel."""
    extents = {letter: range(axis.output) for letter, axis in loop.axes.items()}
    marked = {
        letter: [o for o in extents[letter] if loop[f"i{letter}"] in axis.window(o)]
        for letter, axis in loop.axes.items()
    }
    plane = (loop["n"], channel, loop["od"])
    return draw(loop.tensor("dst_grad"), plane, extents, marked, (loop.get("oh"), loop.get("ow")))


def conv_window(frame: gdb.Frame) -> list[str]:
    loop = Loop(frame, "conv")
    channel = loop["oc"] // int(loop.stage["oc_per_group"]) * int(loop.stage["ic_per_group"])
    # On the line of its own `for`, ic still holds what the last round left in it.
    ic = loop["ic"] if loop["ic"] in range(int(loop.stage["ic_per_group"])) else 0
    return side_by_side(
        draw_window(loop, loop.tensor("src"), channel + ic),
        draw_partner(loop, "filter", (loop["oc"], ic, loop["kd"]), "k"),
    )


def backward_data_window(frame: gdb.Frame) -> list[str]:
    loop = Loop(frame, "conv")
    return side_by_side(
        draw_covering(loop, loop["oc"]),
        draw_partner(loop, "filter", (loop["oc"], loop["ic"], loop["kd"]), "k"),
    )


def backward_filter_window(frame: gdb.Frame) -> list[str]:
    loop = Loop(frame, "conv")
    extents = {letter: axis.padded() for letter, axis in loop.axes.items()}
    marked = {
        letter: [axis.under(o, loop[f"k{letter}"]) for o in range(axis.output)]
        for letter, axis in loop.axes.items()
    }
    plane = (loop["n"], loop["first_ic"] + loop["ic"], loop["id"])
    return side_by_side(
        draw(loop.tensor("src"), plane, extents, marked, (loop.get("ih"), loop.get("iw"))),
        draw_partner(loop, "dst_grad", (loop["n"], loop["oc"], loop["od"]), "o"),
    )


def pool_window(frame: gdb.Frame) -> list[str]:
    loop = Loop(frame, "pool")
    return draw_window(loop, loop.tensor("src"), loop["c"])


def pool_backward_window(frame: gdb.Frame) -> list[str]:
    loop = Loop(frame, "pool")
    covering = draw_covering(loop, loop["c"])
    if not int(loop.stage["src"]["data"]) or min(loop["od"], loop["oh"], loop["ow"]) < 0:
        return covering
    return side_by_side(draw_window(loop, loop.tensor("src"), loop["c"]), covering)


def convpool_window(frame: gdb.Frame) -> list[str]:
    loop = Loop(frame, "pool")
    convolved, plane = loop.tensor("src"), frame.read_var("plane")
    convolved.name = "conv"

    def text(at: Coordinates) -> str:
        if not convolved.holds(at):
            return "."
        number = (at[2] * convolved.sizes[3] + at[3]) * convolved.sizes[4] + at[4]
        return number_text(float(plane[number]["value"])) if int(plane) else "?"

    return draw_window(loop, convolved, loop["oc"], text)


WINDOWS = {
    "conv_element": conv_window,
    "conv_backward_data_element": backward_data_window,
    "conv_backward_filter_element": backward_filter_window,
    "pool_max_element": pool_window,
    "pool_avg_element": pool_window,
    "pool_backward_element": pool_backward_window,
    "convpool_element": convpool_window,
}


def current_window() -> list[str]:
    """That of the selected frame, or of the nearest loop that called it."""
    frame: gdb.Frame | None = gdb.selected_frame() if gdb.selected_inferior().pid else None
    while frame and frame.name() not in WINDOWS:
        frame = frame.older()
    if not frame:
        raise gdb.GdbError("The program is not inside a loop that has a window.")
    return WINDOWS[str(frame.name())](frame)
