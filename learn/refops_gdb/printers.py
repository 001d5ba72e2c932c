"""`print` shows a tensor as grids, and an operand, sum, maximum or result as numbers."""

import contextlib
import math
from collections.abc import Callable
from fractions import Fraction

import gdb

from .tensors import Tensor, exact_text, number_text

LOGICAL_RANK = 5


def view_text(view: gdb.Value) -> str:
    if not int(view["type"]):
        return "absent"
    tensor = Tensor(view)
    if not tensor.address:
        return f"{tensor.summary()}, without data"
    return "\n".join(line.rstrip() for line in (tensor.summary(), *tensor.lines()))


def operand_text(operand: gdb.Value) -> str:
    at = tuple(int(operand["at"][axis]) for axis in range(LOGICAL_RANK))
    value = number_text(float(operand["value"]))
    if not int(operand["view"]):  # from an earlier stage
        return "padding" if operand["padding"] else value
    tensor = Tensor(operand["view"])
    # An elementwise argument knows only its offset.
    name = tensor.name if tensor.name in ("a", "b") else tensor.element_name(at)
    if operand["padding"]:
        zero = f", which counts as a stored {tensor.zero} and adds 0" if tensor.zero else ""
        return f"{name} is padding{zero}"
    offset = int(operand["offset"])
    if tensor.zero or tensor.has_zeros:
        stored = tensor.load(offset)
        value += f" (stored {stored:.0f}, less the zero point {stored - float(value):.0f})"
    return f"{name} = {value}, at offset {offset}"


def whole_number(digits: gdb.Value, count: int) -> int:
    """From digits in base 2^32, lowest first."""
    return sum(int(digits[i]) << 32 * i for i in range(count))


def exact_total(total: gdb.Value) -> float:
    """The 640-bit total of src/numeric/exact.h, to the nearest double."""
    facts, exact = total["facts"], total["exact"]
    flags = {"has_nan": math.nan, "has_plus_inf": math.inf, "has_minus_inf": -math.inf}
    if non_finite := [value for flag, value in flags.items() if facts[flag]]:
        return sum(non_finite)
    count = int(gdb.parse_and_eval("(int)EXACT_DIGITS"))
    unit = Fraction(2) ** int(gdb.parse_and_eval("(int)EXACT_UNIT_EXPONENT"))
    units = whole_number(exact["positive"], count) - whole_number(exact["negative"], count)
    return float(units * unit + Fraction(float(facts["bias"])))


def adds_integers() -> bool:
    """A sum does not know its dtype, so this asks the nearest loop what it reads."""
    frame: gdb.Frame | None = gdb.selected_frame()
    while frame:
        for stage in ("conv", "pool"):
            with contextlib.suppress(ValueError):  # the frame has no such variable
                views = frame.read_var(stage)
                image = views["dst_grad" if int(views["dst_grad"]["type"]) else "src"]
                return bool(image["type"]["is_integer"])
        frame = frame.older()
    return False


def sum_text(total: gdb.Value) -> str:
    facts = total["facts"]
    text = f"exactly {exact_text(exact_total(total))}"
    if adds_integers():
        return f"{text}; integers add without rounding"
    acc = total["numerics"]["acc"]["name"].string()
    running = f"added one by one in {acc}, {number_text(float(facts['running']))}"
    has_addend = float(facts["bias"]) or float(facts["residual"])
    return f"{text}; {running}{' before the bias and residual' if has_addend else ''}"


def maximum_text(maximum: gdb.Value) -> str:
    taps, position = int(maximum["taps"]), int(maximum["position"])
    if position < 0:
        return f"no pixel yet; taps seen: {taps}"
    return f"{number_text(float(maximum['value']))} at position {position}; taps seen: {taps}"


def range_text(numbers: gdb.Value) -> str:
    lo, hi = float(numbers["lo"]), float(numbers["hi"])
    if lo > hi:
        return "only nan"
    text = f"only {number_text(lo)}" if lo == hi else f"[{number_text(lo)}, {number_text(hi)}]"
    return f"{text.removeprefix('only ')} or nan" if numbers["nan"] else text


def result_text(result: gdb.Value) -> str:
    if int(result["fault"]):
        return str(result["fault"])
    return f"{number_text(float(result['value']))}; accepted: {range_text(result['stored'])}"


TEXTS: dict[str, Callable[[gdb.Value], str]] = {
    "view": view_text,
    "operand": operand_text,
    "sum": sum_text,
    "maximum": maximum_text,
    "range": range_text,
    "result": result_text,
}


class Printer:
    def __init__(self, value: gdb.Value, text: Callable[[gdb.Value], str]) -> None:
        self._value, self._text = value, text

    def to_string(self) -> str:
        try:
            return self._text(self._value)
        except (gdb.error, ValueError, OverflowError):  # a local whose line has not run
            return "<not set yet>"


def find_printer(value: gdb.Value) -> Printer | None:
    text = TEXTS.get(value.type.strip_typedefs().unqualified().tag or "")
    return Printer(value, text) if text else None


def register() -> None:
    gdb.pretty_printers.append(find_printer)
