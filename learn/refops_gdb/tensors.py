"""A `struct view` in the stopped program, read by logical coordinates and drawn as grids."""

import itertools
import math
import struct
import sys
from collections.abc import Callable, Iterator, Sequence

import gdb

Coordinates = tuple[int, ...]

MAX_RANK = 12
MOST_PLANES = 12
MOST_CELLS = 16  # along one axis


def as_f32(value: float) -> float:
    """The nearest f32 number."""
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def decode(dtype: gdb.Value, element: bytes) -> float:
    """As dtype_load in src/core/dtype.c."""
    storage = str(dtype["storage"])
    if storage in ("STORED_SIGNED", "STORED_UNSIGNED"):
        return float(int.from_bytes(element, sys.byteorder, signed=storage == "STORED_SIGNED"))
    if storage in ("STORED_FLOAT", "STORED_DOUBLE"):
        return float(struct.unpack("f" if storage == "STORED_FLOAT" else "d", element)[0])
    if storage != "STORED_SHORT_FLOAT":
        raise gdb.GdbError(f"learn/refops_gdb cannot read {storage}")
    negative, bits = divmod(int.from_bytes(element, sys.byteorder), 1 << 8 * len(element) - 1)
    if bits > int(dtype["infinity_bits"]):
        return math.nan
    hidden_bit = 1 << int(dtype["format"]["precision"]) - 1
    exponent, fraction = divmod(bits, hidden_bit)
    units = (hidden_bit + fraction) << exponent - 1 if exponent else fraction
    is_finite = bits < int(dtype["infinity_bits"])
    size = units * float(dtype["format"]["least_subnormal"]) if is_finite else math.inf
    return -size if negative else size


def exact_text(value: float) -> str:
    """The fewest digits that identify the double."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else repr(value)


def number_text(value: float) -> str:
    """The same, but with fewer digits if the value is an f32 number."""
    if value.is_integer() or as_f32(value) != value:
        return exact_text(value)
    texts = (f"{value:.{digits}g}" for digits in range(1, 10))
    return next(text for text in texts if as_f32(float(text)) == value)


def grid(
    rows: Sequence[int] | None, columns: Sequence[int], cell: Callable[[int, int], str]
) -> list[str]:
    """Lines of cells with their coordinates along the edges. 1-D data has no `rows`."""
    shown = columns[:MOST_CELLS]
    table = [["", *(f"{column} " for column in shown)]]
    for row in (rows or [0])[:MOST_CELLS]:
        table.append([str(row) if rows else "", *(cell(row, column) for column in shown)])
    margin = max(len(line[0]) for line in table)
    width = max(len(text) for line in table for text in line[1:]) + 1
    more = " ..." if len(columns) > MOST_CELLS else ""
    lines = [
        f"{label:>{margin}} {'|' if number else ' '}"
        + "".join(text.rjust(width) for text in cells)
        + more
        for number, (label, *cells) in enumerate(table)
    ]
    return [*lines, "..."] if rows and len(rows) > MOST_CELLS else lines


def side_by_side(left: list[str], right: list[str]) -> list[str]:
    width = max(len(line) for line in left) + 5
    return [a.ljust(width) + b for a, b in itertools.zip_longest(left, right, fillvalue="")]


class Tensor:
    """Raises ValueError or gdb.error if the struct is not filled in yet."""

    def __init__(self, view: gdb.Value) -> None:
        if view.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
            view = view.dereference()
        rank, part_count = int(view["dims"]["rank"]), int(view["part_count"])
        if not (0 <= rank <= MAX_RANK and 0 <= part_count <= MAX_RANK):
            raise ValueError("no view")
        self.name = str(view["role"]).removeprefix("ROLE_").lower()
        self.dtype = view["type"]["name"].string()
        if not self.dtype.isalnum():
            raise ValueError("no dtype")
        self.type = view["type"]
        self.address = int(view["data"])
        self.zero, self.has_zeros = int(view["zero"]), bool(int(view["zeros"]))
        self.layout = view["layout"]["name"].string()
        self.sizes = [int(view["dims"]["size"][axis]) for axis in range(rank)]
        self.strides = [int(view["stride"][axis]) for axis in range(rank)]
        fields = ("axis", "divisor", "size", "stride", "period")
        self.parts = [[int(view["parts"][i][name]) for name in fields] for i in range(part_count)]
        # The axes that users see, with their letters: 2-D data has no d.
        self.letters = dict.fromkeys(range(rank), ":")
        self.plane_rank = min(rank, 2)
        if self.layout:
            spatial_rank = int(view["layout"]["spatial_rank"])
            letters = "oidhw" if "o" in self.layout else "ncdhw"
            self.letters = {axis: letters[axis] for axis in (0, 1, *range(5 - spatial_rank, 5))}
            self.plane_rank = min(spatial_rank, 2)

    def offset(self, at: Coordinates) -> int:
        """As view_offset in src/core/access.c."""
        whole = sum(i * stride for i, stride in zip(at, self.strides, strict=False))
        return whole + sum(
            (at[axis] % period if period else at[axis]) // divisor % size * stride
            for axis, divisor, size, stride, period in self.parts
        )

    def is_reordered(self) -> bool:
        """Whether memory has another order than the coordinates, as report_needs_offset says."""
        return bool(self.parts) or any(
            size > 1 and stride != math.prod(self.sizes[axis + 1 :])
            for axis, (size, stride) in enumerate(zip(self.sizes, self.strides, strict=True))
        )

    def load(self, offset: int) -> float:
        size = int(self.type["bytes"])
        memory = gdb.selected_inferior().read_memory(self.address + offset * size, size)
        return decode(self.type, bytes(memory))

    def holds(self, at: Coordinates) -> bool:
        return all(0 <= i < size for i, size in zip(at, self.sizes, strict=False))

    def text(self, at: Coordinates) -> str:
        """The stored value, or a dot for padding."""
        return number_text(self.load(self.offset(at))) if self.holds(at) else "."

    def element_name(self, at: Coordinates) -> str:
        return f"{self.name}[{','.join(str(at[axis]) for axis in self.letters)}]"

    def plane_name(self, at: Coordinates) -> str:
        first = len(self.sizes) - self.plane_rank
        entries = (str(at[axis]) if axis < first else self.letters[axis] for axis in self.letters)
        return f"{self.name}[{','.join(entries)}]"

    def summary(self) -> str:
        if not self.layout:
            return f"{self.name}: {self.dtype}, {'x'.join(map(str, self.sizes)) or 'scalar'}"
        sizes = " ".join(f"{letter}={self.sizes[axis]}" for axis, letter in self.letters.items())
        zero = f" with zero point {self.zero}" if self.zero else ""
        zero = " with a zero point for each channel" if self.has_zeros else zero
        return f"{self.name}: {self.dtype}{zero}, {sizes}, stored as {self.layout}"

    def plane(self, outer: Coordinates) -> list[str]:
        def cell(row: int, column: int) -> str:
            return self.text(outer + (row, column)[2 - self.plane_rank :]) + " "

        rows = range(self.sizes[-2]) if self.plane_rank == 2 else None
        columns = range(self.sizes[-1] if self.sizes else 1)
        return [self.plane_name(outer), *grid(rows, columns, cell)]

    def lines(self) -> Iterator[str]:
        """The planes, as many abreast as fit."""
        outer_sizes = self.sizes[: len(self.sizes) - self.plane_rank]
        outers = itertools.product(*map(range, outer_sizes))
        abreast: list[str] = []
        for outer in itertools.islice(outers, MOST_PLANES):
            plane = self.plane(outer)
            wider = side_by_side(abreast, plane) if abreast else plane
            if max(map(len, wider)) > 96:
                yield from abreast
                wider = plane
            abreast = wider
        yield from abreast
        if math.prod(outer_sizes) > MOST_PLANES:
            yield f"... {math.prod(outer_sizes) - MOST_PLANES} more planes"
