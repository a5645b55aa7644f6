"""Reading tensors from a safetensors file, one at a time."""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class Tensor:
    """Where one tensor lies in a safetensors file."""

    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def values(self) -> NDArray[np.float32]:
        stored = np.fromfile(self.path, _STORED_AS[self.dtype], math.prod(self.shape), offset=self.offset)
        if self.dtype == "BF16":  # numpy has no such type; it is the upper half of a float32
            stored = (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(np.float32, copy=False).reshape(self.shape)


def tensors_in(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > path.stat().st_size:
            raise ValueError(f"{path.name} is not a safetensors file")
        header = msgspec.json.decode(file.read(length))
    header.pop("__metadata__", None)
    if others := {entry["dtype"] for entry in header.values()} - set(_STORED_AS):
        raise ValueError(f"it has weights of type {', '.join(sorted(others))}, not {' or '.join(_STORED_AS)}")
    return {
        name: Tensor(path, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
        for name, entry in header.items()
    }
