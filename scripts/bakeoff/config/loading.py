"""From config files to a Comparison."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.config.cases import load_cases
from bakeoff.config.digests import slug
from bakeoff.config.duplicates import with_duplicates_joined
from bakeoff.config.lane import Lane
from bakeoff.config.lanes import parse_lane, parse_lanes
from bakeoff.config.model import Comparison, Judge
from bakeoff.config.policies import parse_policies, parse_slices
from bakeoff.config.recheck import read_recheck
from bakeoff.config.recorded import load_recorded
from bakeoff.config.text import read_text, shown, suggestion
from bakeoff.config.validation import validated
from bakeoff.config.yaml_text import parse_yaml
from bakeoff.errors import UserError

DEFAULT_CONFIG = Path("config/config.yaml")

_PASSED_ON = (
    "repeats", "attempts", "concurrency", "hourly_rate_usd", "margin", "round", "job", "note", "mode",
    "max_repair_minutes", "early_stopping", "sandbox", "limits", "report_text", "batch_above", "batch_size",
    "volume_per_month", "max_p95_latency_s", "production_cached_share",
    "whole_lanes", "failure_cost_usd",
)  # fmt: skip


def load_comparison(
    project: Path, files: Sequence[Path] = (), overrides: Sequence[str] = (), settings: Mapping[str, Any] | None = None
) -> Comparison:
    """`files` and `overrides` are what follows --configfile and --config. `settings` come from Python."""
    settings = json.loads(json.dumps(dict(settings or {}), default=str))
    if "lanes" in settings and not files and not (project / DEFAULT_CONFIG).exists():
        return parse_comparison(settings, project, "config")
    document, source = read_config(project, files, overrides)
    return parse_comparison(_laid_over(document, settings), project, source)


def read_config(project: Path, files: Sequence[Path] = (), overrides: Sequence[str] = ()) -> tuple[dict[str, Any], str]:
    """A file with lanes of its own stands alone. One without is laid over config/config.yaml."""
    paths = [project / file for file in files]
    documents = [read_document(path, project) for path in paths]
    if not any("lanes" in document for document in documents) and (not files or (project / DEFAULT_CONFIG).exists()):
        if not (project / DEFAULT_CONFIG).exists():
            raise UserError(f"There is no {DEFAULT_CONFIG} here. Start with `bakeoff init`, or give --configfile.")
        paths.insert(0, project / DEFAULT_CONFIG)
        documents.insert(0, read_document(paths[0], project))
    documents += map(read_override, overrides)
    merged: dict[str, Any] = {}
    for document in documents:
        merged = _laid_over(merged, document)
    return merged, " + ".join(shown(path, project) for path in paths)


def read_override(override: str) -> dict[str, Any]:
    key, equals, value = override.partition("=")
    if not equals:
        raise UserError(f'--config takes KEY=VALUE, not "{override}"')
    return {key: parse_yaml(value, f"--config {key}") if value.startswith(("[", "{")) else _scalar(value)}


def _scalar(value: str) -> str | None:
    return None if value in ("", "null", "None") else value


def read_document(path: Path, project: Path) -> dict[str, Any]:
    where = shown(path, project)
    document = parse_yaml(read_text(path, where, limits.YAML_BYTES), where)
    if not isinstance(document, dict):
        raise UserError(f"{where}: must be a mapping with the keys name, cases and lanes")
    return document


def _laid_over(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _laid_over(under.get(key), value) for key, value in over.items()}
    return over


def parse_comparison(document: Mapping[str, Any], project: Path, source: str) -> Comparison:
    config = validated(dict(document), "config", source)
    if slug(config["name"]) == "evidence":
        raise UserError(f'{source}: name: "evidence" collides with the folder of the evidence. Choose another.')
    lanes = parse_lanes(config, project, source)
    judge = _judge(config, project, source)
    user = (
        parse_lane("simulated user", config["user"], config, project, f"{source}: user") if "user" in config else None
    )
    cases = load_cases(config["cases"], project, source, judge.lane if judge else None, user)
    cells = len(cases) * len(lanes) * config.get("repeats", 1)
    if cells > limits.CELLS:
        raise UserError(
            f"{source}: cases × lanes × repeats is {cells:,}, more than the limit of {limits.CELLS:,} cells"
        )
    cases = with_duplicates_joined(cases, lanes)
    return Comparison(
        name=config["name"],
        project=project,
        source=source,
        cases=cases,
        lanes=lanes,
        baseline=_baseline(config.get("baseline"), lanes, source),
        judge=judge,
        user=user if any(case.request.loop and case.request.loop.user for case in cases) else None,
        slices=parse_slices(config.get("slices", ()), cases, source),
        policies=parse_policies(config.get("policies", {}), lanes, cases, source),
        recorded=load_recorded(lanes, cases, project),
        recheck=read_recheck(config["recheck"], project) if "recheck" in config else None,
        always_retries=config.get("attempts") == 2,
        **_budget(config),
        **{key: config[key] for key in _PASSED_ON if key in config},
    )


def _budget(config: Mapping[str, Any]) -> dict[str, Any]:
    if (written := config.get("budget_usd")) is None:
        return {}
    return (
        {"budget_usd": None} if written in ("none", "None") else {"budget_usd": float(written), "budget_is_set": True}
    )


def _baseline(name: str | None, lanes: Sequence[Lane], source: str) -> str:
    for lane in lanes:
        if name is None or lane.name in (name, f"{name}+{lane.variant}"):
            return lane.name
    names = [lane.name for lane in lanes]
    raise UserError(f'{source}: baseline: there is no lane "{name}"{suggestion(str(name), names)}')


def _judge(config: dict[str, Any], project: Path, source: str) -> Judge | None:
    if "judge" not in config:
        if config.get("head_to_head"):
            raise UserError(f"{source}: head_to_head needs a judge")
        return None
    head_to_head = config["judge"].get("head_to_head", config.get("head_to_head", False))
    return Judge(parse_lane("judge", config["judge"], config, project, f"{source}: judge"), head_to_head)
