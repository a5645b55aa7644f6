"""From the names on a command line to lanes and a judge, as a config would hold them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config.lane import lane_class
from bakeoff.config.loading import DEFAULT_CONFIG, read_config, read_override
from bakeoff.config.plugins import HARNESSES
from bakeoff.config.providers import PROVIDERS
from bakeoff.config.text import suggestion
from bakeoff.config.validation import validated
from bakeoff.errors import UserError

Spec = dict[str, Any]

_HARNESSES = {name: name for name in HARNESSES.names()} | {"manual": "recorded"}
_FORMS = "a lane of the config, provider/model (openrouter/openai/gpt-5.2) or harness:model (local:weights.gguf)"


@dataclass(frozen=True)
class CustomHost:
    """Where the models that are not lanes of the config are asked, in place of a provider."""

    base_url: str | None = None
    api_key_env: str | None = None


def project_config(project: Path, files: Sequence[Path], overrides: Sequence[str] = ()) -> Spec:
    """Typed, and empty where there is none. A race needs neither its name nor its cases."""
    if files or (project / DEFAULT_CONFIG).exists():
        document, source = read_config(project, files, overrides)
    else:
        document, source = {key: value for one in overrides for key, value in read_override(one).items()}, "--config"
    stand_ins: Spec = {"name": "race", "cases": ["."], "lanes": {"any": {"model": "any"}}}
    typed: Spec = json.loads(json.dumps(validated(stand_ins | document, "config", source)))
    return {key: value for key, value in typed.items() if key in document or key not in stand_ins}


def names_in(written: list[str], option: str) -> list[str]:
    names = [name.strip() for words in written for name in words.split(",") if name.strip()]
    if twice := next((name for n, name in enumerate(names) if name in names[:n]), None):
        raise UserError(f'{option}: "{twice}" is named twice. To see a lane vary, use --repeats.')
    return names


def lanes_named(written: list[str], config: Mapping[str, Any], server: CustomHost, **request: Any) -> dict[str, Spec]:
    """All lanes of the config, if none is named. What `request` sets holds for each lane that makes calls."""
    names = names_in(written, "--models") if written else list(config.get("lanes", ()))
    if not names:
        raise UserError(f"--models: name the models, with commas between them. Each is {_FORMS}.")
    lanes = {name: lane_spec(name, config, server, "--models") for name in names}
    chosen = {key: value for key, value in request.items() if value is not None}
    return {
        name: lane | chosen if lane_class(lane.get("harness", "api")).makes_calls else lane
        for name, lane in lanes.items()
    }


def lane_spec(name: str, config: Mapping[str, Any], server: CustomHost, option: str) -> Spec:
    lanes = config.get("lanes", {})
    if name in lanes:
        return dict(lanes[name])
    prefix, colon, rest = name.partition(":")
    if colon and prefix.lower() == "command":
        raise UserError(f'{option}: "{name}": a command needs its words. Write the lane in a config, and name it here.')
    harness, model = (_HARNESSES[prefix.lower()], rest) if colon and prefix.lower() in _HARNESSES else ("api", name)
    provider, slash, rest = model.partition("/")
    spec: Spec = {"model": model} | ({} if harness == "api" else {"harness": harness})
    if lane_class(harness).billed:
        if server.base_url:
            spec["base_url"] = server.base_url
        elif slash and provider.lower() in PROVIDERS:
            spec |= {"model": rest, "provider": provider.lower()}
        elif harness == "api":
            close = suggestion(provider, PROVIDERS) if slash else suggestion(name, lanes)
            raise UserError(
                f'{option}: "{name}"{close} is not {_FORMS}. The providers are {", ".join(PROVIDERS)}; '
                "for another server, give --base-url."
            )
        if server.api_key_env:
            spec["api_key_env"] = server.api_key_env
    if not spec["model"].strip():
        raise UserError(f'{option}: "{name}" names no model')
    return spec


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
