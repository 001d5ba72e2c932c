"""The ctypes declarations, held against the headers by a C compiler."""

import ctypes
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from refops import _native

INCLUDE = Path(__file__).parents[2] / "include"
HEADERS = '#include "refops.h"\n#include "../src/api/harness.h"\n'
STRUCTS = {
    value: "refops" + re.sub("[A-Z]", r"_\g<0>", name).lower()
    for name, value in vars(_native).items()
    if isinstance(value, type) and issubclass(value, ctypes.Structure)
}
SCALARS = {ctypes.c_float: "float", ctypes.c_double: "double", ctypes.c_char: "char"}
SCALARS |= {ctypes.c_int64: "int64_t", ctypes.c_size_t: "size_t"}


def compile_claims(claims):
    source = HEADERS + "".join(f'_Static_assert({c}, "{c}");\n' for c in claims)
    command = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-fsyntax-only", "-xc", "-"]
    return subprocess.run([*command, f"-I{INCLUDE}"], input=source, text=True, capture_output=True)


def type_claims(value, ctype):
    yield f"sizeof({value}) == {ctypes.sizeof(ctype)}"
    if issubclass(ctype, ctypes.Array) or issubclass(ctype, ctypes._Pointer):
        yield from type_claims(f"{value}[0]", ctype._type_)
    elif ctype is ctypes.c_int:  # an enum may be either
        yield f"_Generic({value}, int: 1, unsigned: 1, default: 0)"
    elif name := (SCALARS | STRUCTS | {ctypes.c_char_p: "const char *"}).get(ctype):
        yield f"_Generic({value}, {name}: 1, default: 0)"


def struct_claims(struct, name):
    yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
    yield f"_Alignof({name}) == {ctypes.alignment(struct)}"
    for field, ctype in struct._fields_:
        if field == "reserved":  # the headers take new fields from it, which Python need not know
            continue
        yield f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
        yield from type_claims(f"(({name} *)0)->{field}", ctype)


@pytest.mark.parametrize("struct", STRUCTS, ids=STRUCTS.values())
def test_struct(struct):
    result = compile_claims(struct_claims(struct, STRUCTS[struct]))
    assert result.returncode == 0, result.stderr


def test_constants():
    constants = {n: v for n, v in vars(_native).items() if n.isupper() and isinstance(v, int)}
    constants |= {name.upper(): value for value, name in enumerate(_native.DTYPES) if name}
    assert len(constants) > 20
    result = compile_claims(f"REFOPS_{name} == {value}" for name, value in constants.items())
    assert result.returncode == 0, result.stderr


def test_every_dtype_of_the_header_is_known():
    header = (INCLUDE / "refops/types.h").read_text()
    enum = re.search(r"enum refops_dtype \{(.*?)\}", header, re.DOTALL)[1]
    assert re.findall(r"REFOPS_(\w+)", enum)[1:] == [name.upper() for name in _native.DTYPES[1:]]


@pytest.mark.parametrize(
    "fields",
    [
        [("has_max", ctypes.c_int), ("has_min", ctypes.c_int), *_native.Clamp._fields_[2:]],
        [*_native.Clamp._fields_[:3], ("max", ctypes.c_int64)],
        _native.Clamp._fields_[:3],
    ],
    ids=["order", "type", "size"],
)
def test_a_wrong_struct_is_noticed(fields):
    wrong = type("Wrong", (ctypes.Structure,), {"_fields_": fields})
    assert compile_claims(struct_claims(wrong, "refops_clamp")).returncode != 0
