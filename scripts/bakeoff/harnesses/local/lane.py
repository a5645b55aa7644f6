"""The options and traits of a lane whose model runs on this machine."""

from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.inputs import large_file_digest
from bakeoff.config.lane import Lane, Spec
from bakeoff.config.options import derived, option


@dataclass(frozen=True, kw_only=True)
class LocalLane(Lane):
    """A lane whose model is a hub repository, or a GGUF file on disk."""

    revision: str | None = None
    file: str | None = None  # a GGUF file inside a hub repository
    context: int | None = option(None, minimum=1)
    threads: int | None = option(None, keyed=False, minimum=1)
    gpus: int = option(0, keyed=False, minimum=0)
    weights: Path | None = derived(None)  # set when the model is a file on disk

    billed = False
    runs_model = True
    default_concurrency = 1
    typical_seconds = 60

    @classmethod
    def parse_options(cls, spec: Spec, project: Path, where: str) -> Spec:
        if not spec["model"].lower().endswith(".gguf"):
            return {}
        weights = project / Path(spec["model"]).expanduser()
        pinned = {"revision": f"sha256:{large_file_digest(weights)}"} if weights.is_file() else {}
        return {"weights": weights, "model": weights.name, **pinned}
