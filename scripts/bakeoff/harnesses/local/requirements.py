"""What a local lane needs from this machine, found out without loading anything large."""

import ctypes
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from bakeoff.harnesses.local.cache import CachedModel
from bakeoff.harnesses.local.lane import LocalLane
from bakeoff.harnesses.local.weights import parts

# The Linux wheel of xllamacpp links these without bundling them. Each has its Debian and its Fedora package.
SYSTEM_LIBRARIES = {"libgomp.so.1": ("libgomp1", "libgomp"), "libstdc++.so.6": ("libstdc++6", "libstdc++")}
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def unmet(lane: LocalLane) -> list[str]:
    modules = ["xllamacpp"]
    if lane.weights:
        problems = _file_problems(lane.weights)
    elif _REPOSITORY.fullmatch(lane.model):
        problems = []
        if CachedModel(lane.model, lane.revision, lane.file).read() is None:
            modules += ["huggingface_hub", "gguf", "numpy"]
    else:
        problems = [f'"{lane.model}" is neither a hub repository (owner/name) nor a path that ends in .gguf.']
    if missing := [name for name in modules if find_spec(name) is None]:
        problems.append(
            f"local models need {', '.join(missing)}. Install bakeoff with its `local` extra, "
            "for example with `pip install '.[local]'` in its checkout."
        )
    return problems + (_library_problems() if sys.platform == "linux" else [])


def _file_problems(weights: Path) -> list[str]:
    problems = []
    for path in map(weights.with_name, parts(weights.name)):
        try:
            with path.open("rb") as file:
                if file.read(4) != b"GGUF":
                    problems.append(f"{path} is not a GGUF file. Download it again; it may be a Git LFS pointer.")
        except OSError as error:
            problems.append(f"{path}: cannot read it: {error.strerror}. Put the file there or correct `model:`.")
    return problems


def _library_problems() -> list[str]:
    problems = []
    for library, (debian, fedora) in SYSTEM_LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            problems.append(
                f"llama.cpp needs the system library {library}. Install it with `apt install {debian}` "
                f"(Debian, Ubuntu) or `dnf install {fedora}` (Fedora, RHEL)."
            )
    return problems
