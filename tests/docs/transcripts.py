"""Checks the transcripts of the lessons and of the page on explain, or with --update rewrites them.

In a ```console block, "$ " starts a shell command and "(gdb) " a command for the gdb that the
last "$ make learn" started; the lines up to the next command are what it prints. Each page has
its own scratch folder, with links to examples/ and include/. Addresses and source line numbers are
not compared.
"""

import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHELL, GDB = "$ ", "(gdb) "
SEPARATOR = "=== next command ==="
THREAD_NOTICE = re.compile(r"\[Thread debugging using|Using host libthread_db")


@dataclass
class Exchange:
    command: str
    shown: list = field(default_factory=list)
    printed: list | None = None


def parse(text):
    """The page as a list of plain lines and exchanges."""
    items, in_block = [], False
    for line in text.splitlines():
        if line.startswith("```"):
            in_block = line == "```console"
            items.append(line)
        elif in_block and line.startswith((SHELL, GDB)):
            items.append(Exchange(line))
        elif in_block:
            items[-1].shown.append(line)
        else:
            items.append(line)
    return items


def tidy(output):
    output = re.sub(r"(=|at )0x[0-9a-f]{4,}", r"\g<1>0x...", output)
    output = re.sub(r"0x[0-9a-f]{8,} in ", "", output)
    lines = [line.rstrip() for line in output.splitlines() if not THREAD_NOTICE.match(line)]
    return "\n".join(lines).strip("\n").splitlines()


def without_line_numbers(lines):
    return [re.sub(r"^\d+\t|(?<=\.c)(:|, line )\d+", "", line) for line in lines]


def shell(command, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    ).stdout


def run_gdb(session, build, scratch):
    """`session` is "$ make learn ..." and its gdb commands, which run as if they were typed."""
    script = scratch / "commands.gdb"
    script.write_text(
        "".join(
            f"echo {SEPARATOR}\\n\n"
            f"python gdb.execute({exchange.command.removeprefix(GDB)!r}, from_tty=True)\n"
            for exchange in session[1:]
        )
    )
    make = session[0].command.removeprefix(SHELL)
    output = shell(f"{make} BUILD={build} GDBFLAGS='-nx -batch -x {script}'", ROOT)
    for exchange, printed in zip(session, output.split(SEPARATOR), strict=False):
        exchange.printed = tidy(printed)


def run(exchanges, build):
    sessions = []
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{ROOT / build / 'learn'}:{os.environ['PATH']}"
        for name in ("examples", "include"):
            Path(scratch, name).symlink_to(ROOT / name)
        for exchange in exchanges:
            if exchange.command.startswith("$ make learn"):
                sessions.append([exchange])
            elif exchange.command.startswith(GDB):
                sessions[-1].append(exchange)
            else:
                exchange.printed = tidy(shell(exchange.command[len(SHELL) :], scratch, PATH=path))
        for session in sessions:
            run_gdb(session, build, Path(scratch))


def differences(page, exchange):
    printed = ["(it was never run)"] if exchange.printed is None else exchange.printed
    shown, printed = without_line_numbers(exchange.shown), without_line_numbers(printed)
    return list(difflib.unified_diff(shown, printed, f"{page.name}: {exchange.command}", "now"))


def rewrite(page, items):
    lines = []
    for item in items:
        lines += [item] if isinstance(item, str) else [item.command, *(item.printed or [])]
    page.write_text("\n".join(lines) + "\n")


def main(build, *options):
    if not shutil.which(os.environ.get("GDB", "gdb")):
        print("skipped: the lessons need gdb\n0 passed, 0 failed, 1 skipped")
        return 0
    passed = failed = 0
    for page in [ROOT / "docs/reference/explain.md", *sorted(ROOT.glob("docs/lessons/*.md"))]:
        items = parse(page.read_text())
        exchanges = [item for item in items if isinstance(item, Exchange)]
        run(exchanges, build)
        is_complete = all(exchange.printed is not None for exchange in exchanges)
        if "--update" in options and is_complete:
            rewrite(page, items)
            continue
        for exchange in exchanges:
            lines = differences(page, exchange)
            sys.stdout.writelines(line.rstrip("\n") + "\n" for line in lines)
            passed, failed = passed + (not lines), failed + bool(lines)
    if "--update" in options:
        return int(failed > 0)
    print(f"{passed} passed, {failed} failed, 0 skipped")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
