"""Keyword arguments: arrays to bind, and words to add to a case line."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import Host, to_host

_PER_CHANNEL = ("filter_scale", "filter_zero", "multiplier", "shift")


def spell(value: Any) -> str:
    """A value as one word of a case line."""
    if isinstance(value, type):  # np.float16
        return np.dtype(value).name
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return "x".join(map(spell, value)) or "scalar"
    text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
    if type(value).__module__ == "torch":
        text = text.removeprefix("torch.")
    return text if re.fullmatch(r"[\w.+:/-]+", text) else '"' + text.replace('"', '""') + '"'


def _is_array(name: str, value: Any) -> bool:
    if isinstance(value, str | os.PathLike):
        return False
    if name in _PER_CHANNEL:
        return isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0
    return name in _native.ROLES + _native.STAGE_ROLES and not isinstance(value, tuple)


def split_keywords(
    keywords: Mapping[str, Any], strided: bool = False
) -> tuple[dict[str, Host], str]:
    """None is left out. For a tensor, a tuple is a shape."""
    arrays, words = {}, ""
    for name, value in keywords.items():
        if value is None:
            continue
        if name in _native.STAGE_ROLES and type(value) in (int, float):
            arrays[name] = to_host(name, np.array(value, np.float32))
        elif _is_array(name, value):
            arrays[name] = to_host(name, value, strided)
        elif not isinstance(value, type) and getattr(value, "ndim", 0) > 1:
            raise ValueError(f"{name}: no tensor has that name; try {', '.join(_native.ROLES)}")
        else:
            words += f" {name}={spell(value)}"
    return arrays, words
