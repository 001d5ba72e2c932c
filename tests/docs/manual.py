"""Runs the commands that the manual shows: manual.py [--pytorch] BUILD PAGE...

docs/maintainers/architecture.md describes how a page marks them.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PARTS = re.compile(
    r"^<!-- (?P<directive>setup|file|needs(?=: pytorch )): (?P<argument>[^\n]*) -->$"
    r"|^```(?P<language>\w*)\n(?P<block>.*?)^```$"
    r"|^ {4}(?P<indented>[^\n]+)$"
    r"|\]\((?P<link>[^):#\n]*)(?:#(?P<anchor>[^)\n]*))?\)",
    re.M | re.S,
)
TARGETS = {
    target
    for makefile in [ROOT / "Makefile", *ROOT.glob("mk/*.mk")]
    for rule in re.findall(r"^([\w -]+):", makefile.read_text(), re.M)
    for target in rule.split()
}


def matches(shown, output):
    """A line of `...` stands for any lines; within a line it stands for any text."""
    pattern = ""
    for line in shown.splitlines():
        if line.strip() == "...":
            pattern += r"(?:.*\n)*?"
        else:
            pattern += ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
    return re.fullmatch(pattern, output.removesuffix("\n") + "\n") is not None


def run(command, shown, folder):
    """Returns what is wrong, or None."""
    wanted = re.search(r"# exits (\d+)$", command)
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    if done.returncode != (int(wanted[1]) if wanted else 0):
        return f"$ {command}\nexits with {done.returncode}:\n{done.stdout}"
    if shown.strip() and not matches(shown.rstrip(), done.stdout):
        return f"$ {command}\nprints something else:\n{done.stdout}"
    return None


def check_unrun(text):
    for line in text.splitlines():
        if re.match(r"(\$ )?refops ", line):
            yield f"'{line}' is never run: put it in a console block"
        for words in re.findall(r"(?:^|&& |sudo )make ([^#&|;]*)", line):
            for word in re.sub(r"\S+=('[^']*'|\"[^\"]*\"|\S*)", "", words).split():
                if re.fullmatch(r"[a-z][a-z0-9-]*", word):
                    yield None if word in TARGETS else f"there is no `make {word}`"


def check_link(page, link, anchor):
    target = page.parent / link if link else page
    if not target.exists():
        return f"the link to {link} is broken"
    if anchor and target.suffix == ".md":
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
        if anchor not in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]:
            return f"{target.name} has no heading #{anchor}"
    return None


def check_part(part, page, folder):
    if part["directive"] == "setup":
        yield run(part["argument"], "", folder)
    elif part["language"] == "console":
        commands = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", part["block"], re.M)
        if not part["block"].startswith("$ "):
            yield "a console block starts with `$ `"
        for command, shown in commands:
            yield run(command, shown, folder)
    elif part["language"] in ("sh", "bash", "") or part["indented"]:
        yield from check_unrun(part["indented"] or part["block"])
    elif part["link"] or part["anchor"]:
        yield check_link(page, part["link"], part["anchor"])


def check_page(page, build, pytorch):
    """Yields a line number, and what is wrong there or None, for each check.

    With `pytorch` it runs the commands that need PyTorch, and otherwise the rest.
    """
    text = page.read_text()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("backends", "examples", "golden", "include", "tests"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(build)
        file, needs_pytorch = None, False
        for part in PARTS.finditer(text):
            is_command = part["directive"] == "setup" or part["language"] == "console"
            if part["directive"] == "needs":
                needs_pytorch = True
            elif part["directive"] == "file":
                file = part["argument"]
            elif file and part["block"] is not None:
                (folder / file).write_text(part["block"])
                file = None
            elif pytorch == (is_command and needs_pytorch):
                for fault in check_part(part, page, folder):
                    yield text.count("\n", 0, part.start()) + 1, fault


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--pytorch", action="store_true")
    parser.add_argument("build", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    args = parser.parse_args()
    passed = failed = 0
    for page in args.pages:
        for line, fault in check_page(page, args.build.resolve(), args.pytorch):
            passed += fault is None
            failed += fault is not None
            if fault:
                print(f"{page}:{line}: {fault}")
    print(f"{passed} passed, {failed} failed, 0 skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
