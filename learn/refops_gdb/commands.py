"""The commands that `make learn` adds to gdb. Their docstrings are their `help`."""

import math
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import gdb

from .tensors import Tensor, grid, number_text
from .window import current_window

LESSONS = {
    "convolution": "conv src=1x1x4x4 filter=1x1x2x2 data=ramp",
    "stride": "conv src=1x1x5x5 filter=1x1x2x2 stride=2 data=ramp",
    "groups": "conv src=1x4x2x2 filter=2x4x1x1 data=ramp",
    "layouts": "conv src=1x4x2x2 filter=1x4x1x1 data=ramp",
    "pooling": "pool src=1x1x4x4 window=2 data=ramp",
    "fused": "convpool src=1x1x5x5 filter=1x1x2x2 bias=1 act=relu pool_window=2 data=ramp",
    "rounding": "conv src=1x1x3x3 filter=1x1x3x3 data=normal",
    "int8": "conv src=1x1x3x3 filter=1x1x2x2 pad=1 dtype=i8 src_zero=3 data=ramp",
    "gradients": "conv_backward_data src=1x1x3x3 filter=1x1x2x2 data=ramp",
    "im2col": "conv src=1x1x3x4 filter=2x1x2x2 data=ramp",
    "winograd": "conv src=1x1x4 filter=1x1x3 data=ramp",
}

# The command that is debugged. It computes every output in turn, by the plain loops.
GOLDEN = ["golden", "--plain", "--threads", "1", "--max-terms", "1e7"]
# The one for the lessons on a kernel of examples/. It calls the kernel once, in its own process.
CHECK = ["check", "--no-fork", "--runs", "guarded", "--threads", "1", "--shrink", "0", "--no-save"]


@dataclass(frozen=True)
class InnerLoop:
    """Where to stop. The line is found by its text, so that editing the file does no harm."""

    path: str
    statement: str
    coordinates: tuple[str, ...]  # the variables that name the element: two, then d, h and w

    def location(self) -> str:
        lines = Path(self.path).read_text(encoding="utf-8").splitlines()
        numbers = [number for number, line in enumerate(lines, 1) if self.statement in line]
        return f"{self.path}:{numbers[-1]}"


POOLED = ("n", "c", "od", "oh", "ow")
CONVOLVED = ("n", "oc", "od", "oh", "ow")
PIXEL = ("n", "c", "id", "ih", "iw")
WEIGHT = ("oc", "ic", "kd", "kh", "kw")
INNER_LOOPS = {
    "conv": InnerLoop("src/conv/forward.c", "sum_add_product(", CONVOLVED),
    "conv_backward_data": InnerLoop("src/conv/backward_data.c", "sum_add_product(", PIXEL),
    "conv_backward_filter": InnerLoop("src/conv/backward_filter.c", "sum_add_product(", WEIGHT),
    "pool": InnerLoop("src/pool/forward.c", "maximum_add(", POOLED),
    "pool average": InnerLoop("src/pool/forward.c", "sum_add(", POOLED),
    "pool_backward": InnerLoop("src/pool/backward.c", "pool_position(", PIXEL),
    "convpool": InnerLoop("src/convpool/forward.c", "pooled_add(", CONVOLVED),
    "elemwise": InnerLoop("src/elemwise/elemwise.c", "if (!fn_is_binary(fn))", ()),
}
EXAMPLES = {
    "im2col": InnerLoop("examples/im2col.c", "multiply(filter, columns", ()),
    "winograd": InnerLoop("examples/winograd.c", "/* the four products */", ()),
}
OUTPUTS = {
    "conv": "conv->dst",
    "conv_backward_data": "conv->src_grad",
    "conv_backward_filter": "conv->filter_grad",
    "pool": "pool->dst",
    "pool_backward": "pool->src_grad",
    "convpool": "pool->dst",
}


class Session:
    """The case that is being stepped through, and the breakpoint in its inner loop."""

    def __init__(self) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="refops-learn-")
        self.words: list[str] = []
        self.operator = ""
        self.example: str | None = None  # the kernel that is stepped through, if not a plain loop
        self.loop: InnerLoop | None = None
        self.stop: gdb.Breakpoint | None = None

    def start(self, case: str) -> None:
        program = gdb.selected_inferior().progspace.filename
        folder = Path(self.scratch.name, "probe")
        words = shlex.split(case)
        # Running it once checks the case, and its case.txt spells out what the case leaves open.
        command = [str(program), *GOLDEN, "-o", str(folder), *words]
        probe = subprocess.run(command, capture_output=True, text=True, check=False)
        if probe.returncode != 0:
            raise gdb.GdbError(probe.stderr.strip())
        operator, *keys = (folder / "case.txt").read_text(encoding="utf-8").split()
        is_average = operator == "pool" and any(key.startswith("mode=avg") for key in keys)
        if self.example:
            self.words, self.loop = words, EXAMPLES[self.example]
            self.run_until(None)
            return
        if operator not in INNER_LOOPS:
            raise gdb.GdbError(f"INNER_LOOPS in learn/refops_gdb has no row for {operator}.")
        self.words, self.operator = words, operator
        self.loop = INNER_LOOPS["pool average" if is_average else operator]
        self.run_until(None)

    def run_until(self, condition: str | None) -> None:
        """Starts the program again, and stops it in the inner loop."""
        assert self.loop
        if gdb.selected_inferior().pid:
            gdb.execute("kill", to_string=True)
        location = self.loop.location()
        if self.stop and self.stop.is_valid() and self.stop.location != location:
            self.stop.delete()
        if not self.stop or not self.stop.is_valid():
            gdb.execute(f"break {location}", to_string=True)
            self.stop = gdb.breakpoints()[-1]
        self.stop.enabled, self.stop.ignore_count, self.stop.condition = True, 0, condition
        arguments = [*GOLDEN, "-o", f"{self.scratch.name}/run", *self.words]
        if self.example:
            folder = Path(str(gdb.selected_inferior().progspace.filename)).parent
            arguments = [*CHECK, "--backend", f"{folder}/examples/{self.example}.so", *self.words]
        try:
            gdb.execute(f"run {shlex.join(arguments)} >/dev/null")
        finally:
            self.stop.condition = None
        if not gdb.selected_inferior().pid:
            if self.example:
                raise gdb.GdbError(f"examples/{self.example}.c does not accept this case.")
            raise gdb.GdbError("The program ended: there is no such element, or it has no term.")

    def go_to(self, coordinates: list[int]) -> None:
        if not self.loop:
            raise gdb.GdbError("Start a lesson or a case first.")
        if self.example:
            raise gdb.GdbError("`element` is for the plain loops. Use `continue` here.")
        names = [f"at[{axis}]" for axis in range(len(coordinates))]
        if self.loop.coordinates:
            if not 3 <= len(coordinates) <= 5:
                raise gdb.GdbError("Give an output's coordinates, as in: element 0,0,1,1")
            names = [*self.loop.coordinates[:2], *self.loop.coordinates[7 - len(coordinates) :]]
        pairs = zip(names, coordinates, strict=True)
        self.run_until(" && ".join(f"{name} == {value}" for name, value in pairs) or None)
        if self.operator in OUTPUTS and self.stop and self.stop.hit_count:  # not a user's stop
            output = Tensor(gdb.parse_and_eval(OUTPUTS[self.operator]))
            at = (*coordinates[:2], *[0] * (5 - len(coordinates)), *coordinates[2:])
            if output.is_reordered():
                place = f"offset {output.offset(at)} in {output.layout}"
                print(f"{output.element_name(at)} is stored at {place}.")


class Command(gdb.Command):
    def __init__(self, name: str, session: Session) -> None:
        super().__init__(name, gdb.COMMAND_USER)
        self.session = session


class Lesson(Command):
    """Start a lesson of docs/lessons: lesson NAME.
    Without a name, it starts what `make learn` was given as CASE or LESSON."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        name = argument or os.environ.get("LESSON") or "convolution"
        numbered = {str(number): lesson for number, lesson in enumerate(LESSONS, 1)}
        name = numbered.get(name, name)
        case = (not argument and os.environ.get("CASE")) or LESSONS.get(name)
        if not case:
            raise gdb.GdbError(f"There is no lesson '{name}'. Try: lesson {' | '.join(LESSONS)}")
        self.session.example = name if name in EXAMPLES else None
        commands = "matrix, case" if self.session.example else "window, element, case, stored"
        print(f"{case}\nCommands: {commands}, lesson; `help {commands.split(',')[0]}` and so on.")
        self.session.start(case)


class Case(Command):
    """Start again with another case, and stop in its inner loop.
    Example: case pool src=1x1x4x4 window=2 data=ramp"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        self.session.start(argument)


class Element(Command):
    """Start again, and stop at the first term of one output element.
    Example: element 0,0,1,1"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        self.session.go_to([int(number) for number in re.findall(r"-?\d+", argument)])


class Window(Command):
    """Draw the current window: [ ] is in it, < > is the current tap, and . is padding."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        print("\n".join(line.rstrip() for line in current_window()))


class Stored(Command):
    """Print a tensor's first values in the order in which memory holds them.
    Example: stored conv->src"""

    MOST, PER_LINE = 256, 16

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            tensor = Tensor(gdb.parse_and_eval(argument))
            offsets = range(min(math.prod(tensor.sizes), self.MOST))
            texts = [number_text(tensor.load(offset)) for offset in offsets]
        except (gdb.error, ValueError) as error:
            raise gdb.GdbError(f"Name a tensor, as in: stored conv->src ({error})") from error
        width = max(map(len, texts))
        print(tensor.summary())
        for first in offsets[:: self.PER_LINE]:
            values = " ".join(text.rjust(width) for text in texts[first : first + self.PER_LINE])
            print(f"offset {first:>3}: {values}")


class Matrix(Command):
    """Print a row-major array of floats as a grid: matrix POINTER ROWS COLUMNS.
    Example: matrix columns taps positions"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            start, *sizes = map(gdb.parse_and_eval, argument.split())
            height, width = map(int, sizes)

            def cell(row: int, column: int) -> str:
                return f"{number_text(float(start[row * width + column]))} "

            lines = grid(range(height), range(width), cell)
        except (gdb.error, ValueError) as error:
            raise gdb.GdbError(f"Try: matrix POINTER ROWS COLUMNS ({error})") from error
        print("\n".join(line.rstrip() for line in lines))


def register() -> None:
    session = Session()
    for command in (Lesson, Case, Element, Window, Stored, Matrix):
        command(command.__name__.lower(), session)
