"""Reads a release's preprocessed headers, and prints a C program to build against today's.

It compiles only if each enumerator keeps its value, each field its type and offset, and each
function its type. It links only if each function is still exported.
"""

import re
import sys

text = sys.stdin.read().replace('__attribute__((visibility("default")))', "")
print("#include <refops.h>")


def require(condition, name):
    print(f'_Static_assert({condition}, "{name} has changed");')


for body in re.findall(r"\benum\s*\w*\s*\{(\s*REFOPS_[^}]*)\}", text):
    print(f"enum {{{body.replace('REFOPS_', 'RELEASED_')}}};")
    for name in re.findall(r"REFOPS_(\w+)", body):
        require(f"(long)REFOPS_{name} == (long)RELEASED_{name}", f"REFOPS_{name}")

for name, body in re.findall(r"\bstruct (refops_\w+)\s*\{([^}]*)\}", text):
    released = f"struct released_{name}"
    print(f"{released} {{{body}}};")
    without_parameters = re.sub(r"\)\s*\([^)]*\)", "", body)
    fields = re.findall(r"(\w+)(?:\[\w+\])*\s*[,;]", without_parameters)
    # A struct that starts with its own size may grow. The others give up `reserved` instead.
    require(f"sizeof({name}) {'>=' if fields[0] == 'size' else '=='} sizeof({released})", name)
    for field in fields:
        if field != "reserved":
            types = ", ".join(f"__typeof__(&(({s} *)0)->{field})" for s in (name, released))
            offsets = " == ".join(f"offsetof({s}, {field})" for s in (name, released))
            require(f"__builtin_types_compatible_p({types}) && {offsets}", f"{name}.{field}")

functions = []
for declaration, name in re.findall(r"(?m)^([\w *]*\b(refops_\w+)\([^;]*;)", text):
    print(declaration)
    if "typedef" not in declaration and not name.startswith("refops_plugin_"):
        functions.append(f"(void (*)(void)){name}")
print(f"void (*functions[])(void) = {{{', '.join(functions)}}};")
print("int main(void) { return 0; }")
