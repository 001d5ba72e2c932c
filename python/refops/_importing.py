"""What the importers of models share: lines from keys, values by channel, and refusals."""

import hashlib
import warnings
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._keywords import spell

Keys: TypeAlias = dict[str, Any]


def line_of(op: str, keys: Keys) -> str:
    """A key that is None is left out."""
    words = (f"{key}={spell(value)}" for key, value in keys.items() if value is not None)
    return " ".join([op, *words])


def _saved(key: str, values: NDArray[Any], folder: Path) -> Path:
    """The name follows from the values, so that equal layers give equal cases."""
    path = folder / f"{key}_{hashlib.sha256(values.tobytes()).hexdigest()[:12]}.npy"
    folder.mkdir(parents=True, exist_ok=True)
    np.save(path, values)
    return path


def filter_quantisation(scales: ArrayLike, zeros: ArrayLike, folder: Path | None) -> Keys:
    """A line holds no arrays. Without a folder, differing scales are generated like the weights."""
    keys: Keys = {}
    arrays = {"filter_scale": np.ravel(scales).astype(np.float32)}
    arrays["filter_zero"] = np.ravel(zeros).astype(np.int32)
    for key, values in arrays.items():
        if np.unique(values).size == 1:
            keys[key] = values[0]
        elif folder is not None:
            keys[key] = _saved(key, values, folder)
        elif key == "filter_scale":
            keys |= {key: np.sort(values)[values.size // 2], "per_channel": 1}
        else:
            raise ValueError("its filter's zero point differs by channel, which needs folder=")
    return keys


def refuse(heading: str, refusals: list[str], strict: bool) -> None:
    """Raises, or else warns at the line that called the importer."""
    message = heading + "".join(refusals)
    if strict:
        raise ValueError(f"{message}\nstrict=False leaves them out.")
    warnings.warn(message, stacklevel=3)
