"""The lanes and the judge that `--models` and `--judge` name."""

from bakeoff.config.lane import Spec
from bakeoff.config.named_lanes import CustomHost, lane_spec, names_in
from bakeoff.importers.base import ImportOptions
from bakeoff.importers.names import Names
from bakeoff.importers.writing import TO_FILL_IN


def named_lanes(options: ImportOptions) -> dict[str, Spec]:
    """Each is called after its model, and the first is the baseline. Empty if none is named."""
    names = Names("model")
    lanes = (_lane(name, options, "--models") for name in names_in(list(options.models), "--models"))
    return {names.take(lane["model"].rpartition("/")[2]): lane for lane in lanes}


def named_judge(options: ImportOptions) -> Spec | None:
    return _lane(options.judge, options, "--judge") if options.judge else None


def lane_to_fill_in() -> Spec:
    return {"model": TO_FILL_IN, "provider": "openrouter"}


def _lane(name: str, options: ImportOptions, option: str) -> Spec:
    return lane_spec(name.strip(), {}, CustomHost(options.base_url), option)
