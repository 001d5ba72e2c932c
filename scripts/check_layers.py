"""check_layers.py PAGE OBJECTS: checks which files of src/ use which.

A folder may use only the folders in the rows above its own in PAGE's table of folders, and no files
may use each other in a circle. A .c and its .h count as one file. A file uses the headers that it
includes, and the files that define the symbols that its object, under OBJECTS, leaves undefined.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

SRC = Path("src")

# For each file, without its suffix: the files that it uses, and how.
Uses = dict[Path, dict[Path, str]]


def read_rows(page: Path) -> dict[str, int]:
    """The row of each folder in the first table whose first column is headed `Folder`."""
    table = re.search(r"^\| Folder \|.*\n((?:\|.*\n)+)", page.read_text(), re.M)
    if not table:
        sys.exit(f"{page} has no table of folders")
    return {
        folder: row
        for row, line in enumerate(table[1].splitlines())
        for folder in re.findall(r"`(\w+)/`", line.split("|")[1])
    }


def includes() -> Iterator[tuple[Path, Path, str]]:
    for file in sorted(SRC.rglob("*.[ch]")):
        for name in re.findall(r'^#\s*include "(.*)"', file.read_text(), re.M):
            found = [path for path in (file.parent / name, SRC / name) if path.exists()]
            if found:
                yield file, found[0].resolve().relative_to(Path.cwd()), f"{file} includes {name}"


def references(objects: Path) -> Iterator[tuple[Path, Path, str]]:
    sources = {str(objects / file.with_suffix(".o")): file for file in sorted(SRC.glob("*/*.c"))}
    listing = subprocess.check_output(["nm", "-gPA", *sources], text=True)
    defined, needed = {}, []
    for name, symbol, kind in re.findall(r"^(.*): (\S+) (\S)", listing, re.M):
        if kind == "U":
            needed.append((sources[name], symbol))
        else:
            defined[symbol] = sources[name]
    for file, symbol in needed:
        if symbol in defined:
            yield file, defined[symbol], f"{file} uses {symbol} of {defined[symbol]}"


def read_uses(objects: Path) -> Uses:
    uses: Uses = {}
    for user, used, how in [*references(objects), *includes()]:
        user, used = user.with_suffix(""), used.with_suffix("")
        if user != used and used.is_relative_to(SRC):
            uses.setdefault(user, {}).setdefault(used, how)
    return uses


def folder_of(file: Path) -> str:
    return file.parts[1]


def misplaced_uses(uses: Uses, rows: dict[str, int]) -> Iterator[str]:
    for user, its_uses in uses.items():
        for used, how in its_uses.items():
            own, other = folder_of(user), folder_of(used)
            if own != other and rows[other] >= rows[own]:
                yield f"{how}, but {other}/ is not above {own}/"


def circles(uses: Uses) -> Iterator[str]:
    """Those within a folder. One across folders has a misplaced use."""
    graph = {
        user: [used for used in uses[user] if folder_of(used) == folder_of(user)] for user in uses
    }
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            steps = list(pairwise(reversed(error.args[1])))
            yield "a circle:" + "".join(f"\n    {uses[user][used]}" for user, used in steps)
            for user, used in steps:
                graph[user].remove(used)


def main() -> None:
    page, objects = map(Path, sys.argv[1:])
    rows = read_rows(page)
    folders = {path.name for path in SRC.iterdir() if path.is_dir()}
    if differing := sorted(folders ^ rows.keys()):
        sys.exit(f"src/ and the table of folders in {page} differ in: {' '.join(differing)}")
    uses = read_uses(objects)
    if faults := [*misplaced_uses(uses, rows), *circles(uses)]:
        sys.exit("\n".join([*faults, f"src/ does not keep to the layers of {page}"]))


if __name__ == "__main__":
    main()
