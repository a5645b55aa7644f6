"""From the names on a command line to lanes and a judge, as a config would hold them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff.config.lane import Spec, lane_class
from bakeoff.config.loading import DEFAULT_CONFIG, read_config, read_override
from bakeoff.config.named_lanes import FORMS, CustomHost, lane_spec, names_in
from bakeoff.config.validation import validated
from bakeoff.errors import UserError


def project_config(project: Path, files: Sequence[Path], overrides: Sequence[str] = ()) -> Spec:
    """Typed, and empty where there is none. A race needs neither its name nor its cases."""
    if files or (project / DEFAULT_CONFIG).exists():
        document, source = read_config(project, files, overrides)
    else:
        document, source = {key: value for one in overrides for key, value in read_override(one).items()}, "--config"
    stand_ins: Spec = {"name": "race", "cases": ["."], "lanes": {"any": {"model": "any"}}}
    typed: Spec = json.loads(json.dumps(validated(stand_ins | document, "config", source)))
    return {key: value for key, value in typed.items() if key in document or key not in stand_ins}


def lanes_named(written: list[str], config: Mapping[str, Any], server: CustomHost, **request: Any) -> dict[str, Spec]:
    """All lanes of the config, if none is named. What `request` sets holds for each lane that makes calls."""
    names = names_in(written, "--models") if written else list(config.get("lanes", ()))
    if not names:
        raise UserError(f"--models: name the models, with commas between them. Each is {FORMS}.")
    lanes = {name: lane_spec(name, config, server, "--models") for name in names}
    chosen = {key: value for key, value in request.items() if value is not None}
    return {
        name: lane | chosen if lane_class(lane.get("harness", "api")).makes_calls else lane
        for name, lane in lanes.items()
    }


def judge_settings(
    asked: bool, model: str | None, pairwise: bool, config: Mapping[str, Any], server: CustomHost
) -> Spec:
    """The config's judge is used only when it is asked for, since it costs money."""
    if model is not None:
        judge = lane_spec(model.strip(), config, server, "--judge-model")
    elif not (asked or pairwise):
        return {}
    elif "judge" in config:
        judge = dict(config["judge"])
        pairwise = judge.pop("head_to_head", config.get("head_to_head")) or pairwise
    else:
        raise UserError("There is no `judge:` in the config. Name one with --judge-model, as you name a model.")
    return {"judge": judge, "head_to_head": pairwise or None}
