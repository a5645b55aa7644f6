"""Parsing lanes: presets, variants and sanctioned routes."""

import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from urllib.parse import urlsplit

from bakeoff import limits
from bakeoff.config.clouds import CLOUDS, cloud_route
from bakeoff.config.inputs import InputFile, input_file, input_files
from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Costs, Lane, Price, Spec, lane_class
from bakeoff.config.model_names import without_routing
from bakeoff.config.plugins import HARNESSES
from bakeoff.config.providers import FULL_PRESETS, PROVIDERS, preset_name
from bakeoff.config.rewrites import read_rewrites
from bakeoff.config.text import read_text, suggestion
from bakeoff.errors import UserError

_PINNED = {"only", "quantizations", "allow_fallbacks", "require_parameters"}


def parse_lanes(config: Spec, project: Path, source: str) -> tuple[Lane, ...]:
    each = lane_specs(config)
    lanes = [parse_lane(name, spec, config, project, f"{source}: lanes.{written}") for name, spec, written in each]
    if len({lane.name for lane in lanes}) < len(lanes):
        raise UserError(f"{source}: two lanes' names collide once their variants are added. Rename one.")
    return tuple(lanes)


def lane_specs(config: Spec) -> Iterator[tuple[str, Spec, str]]:
    """Each lane's name and keys with its variant filled in, and the name that it is written under."""
    for name, spec in config["lanes"].items():
        # No variant can change an answer that was made elsewhere.
        variants = config.get("variants", {}) if lane_class(spec.get("harness", "api")).makes_calls else {}
        for variant, changes in variants.items():
            merged = (
                spec
                | changes
                | {key: spec[key] | changes[key] for key in ("env", "extra_body") if key in spec and key in changes}
            )
            if changes:  # production did not answer in that way
                merged["logged"] = False
            if "system" in changes or "system_file" in changes:
                merged = {key: value for key, value in merged.items() if key in changes or not key.startswith("system")}
            yield f"{name}+{variant}", merged | {"variant": variant}, name
        if not variants:
            yield name, spec, name


def parse_lane(name: str, spec: Spec, config: Spec, project: Path, where: str) -> Lane:
    harness = spec.get("harness", "api")
    kind = lane_class(harness)
    known = {field.name for field in fields(kind)}
    if "env" in spec and "env" not in known:
        raise UserError(
            f'{where}: "env" of a variant is for a harness that runs a program, but this lane\'s is {harness}'
        )
    if "{prompt}" not in spec.get("wording", "{prompt}"):
        raise UserError(f"{where}: wording must hold {{prompt}}, which stands for the case's prompt")
    values: Spec = {
        "name": name,
        "timeout_s": config.get("timeout_s", 900),
        "limits": config.get("limits", {}),
        "lab": lab_of(spec["model"]),
        "concurrency": kind.default_concurrency,
    }
    values |= {key: tuple(value) if isinstance(value, list) else value for key, value in spec.items()}
    values |= _route(spec, harness, where) | _files(spec, project, where) | kind.parse_options(spec, project, where)
    price = spec.get("price")
    # Catalogs write -1 for a price that is not known.
    values["price"] = Price(**price) if price and min(price.values()) >= 0 else None
    values["costs"] = Costs(**spec.get("costs", {}))
    values["unranked"] = _unsanctioned(values | {"harness": harness}, config.get("routes", {}), where)
    return kind(**{key: value for key, value in values.items() if key in known})


def _provider_name(written: str, has_address: bool) -> str:
    name = preset_name(written)
    return written if has_address and name not in FULL_PRESETS else name


def _route(spec: Spec, harness: str, where: str) -> Spec:
    if not lane_class(harness).billed:
        return {}
    name = _provider_name(spec["provider"], "base_url" in spec) if "provider" in spec else None
    if name is None and "base_url" not in spec:
        name = HARNESSES[harness].home_provider
    route: Spec = {"provider": name}
    if preset := (FULL_PRESETS if "base_url" in spec else PROVIDERS).get(name or ""):
        if preset.base_url is None:
            example = CLOUDS[name or ""].example
            raise UserError(f"{where}: at {name}, each customer has an address. Give it as base_url: {example}")
        route |= {
            key: spec.get(key, getattr(preset, key)) for key in ("base_url", "api_key_env", "wire", "echoes_model")
        }
    if "base_url" in spec:
        route["base_url"] = _base_url(spec["base_url"], where)
        if lane_class(harness).needs_address(spec):
            route |= _at_cloud(route["base_url"], spec)
    if "base_url" not in route and lane_class(harness).needs_address(spec) and (name or not spec.get("logged")):
        what = f'unknown provider "{name}"{suggestion(name, PROVIDERS)}' if name else "it has no provider"
        raise UserError(f"{where}: {what}. Name one of {', '.join(PROVIDERS)}, or give a base_url.")
    if ("host" in spec or "quantization" in spec) and name != "openrouter":
        raise UserError(f"{where}: host and quantization pin a route at openrouter. To only note them, use conditions.")
    if "host" in spec or "quantization" in spec:
        routing = spec.get("extra_body", {}).get("provider", {})
        if not isinstance(routing, dict) or _PINNED.intersection(routing):
            raise UserError(f"{where}: extra_body.provider would undo the pin of host or quantization. Remove one.")
    for key in {"model", "messages", "stream", "models", "fallbacks"}.intersection(spec.get("extra_body", ())):
        reason = "lets another model answer" if key in ("models", "fallbacks") else "is set by the lane and the case"
        raise UserError(f'{where}: extra_body: remove "{key}", which {reason}')
    for header, value in spec.get("headers", {}).items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", header, re.ASCII) or not (value.isascii() and value.isprintable()):
            raise UserError(f'{where}: headers: "{header}" must be one line of plain ASCII, in its name and its value')
    return route


def _at_cloud(base_url: str, spec: Spec) -> Spec:
    """A lane that has headers of its own may sign in with those."""
    route = cloud_route(base_url, spec["model"], spec.get("wire"))
    if "api_key_env" in spec or "headers" in spec:
        route.pop("api_key_env", None)
    return route


def _base_url(written: str, where: str) -> str:
    try:
        parts = urlsplit(written)
        _ = parts.port
    except ValueError as error:
        raise UserError(f"{where}: base_url is not a valid address: {error}") from error
    if parts.username:
        raise UserError(
            f"{where}: base_url holds a user name or password. Use api_key_env, or a header with ${{NAME}}."
        )
    return parts._replace(path=re.sub(r"(/chat/completions|/messages)?/*$", "", parts.path, count=1)).geturl()


def _files(spec: Spec, project: Path, where: str) -> Spec:
    def located(name: str) -> Path:
        return project / Path(name).expanduser()

    values: Spec = {}
    if "system_file" in spec:
        if "system" in spec:
            raise UserError(f"{where}: give system or system_file, not both")
        values["system"] = read_text(
            located(spec["system_file"]), f"{where}: {spec['system_file']}", limits.PROMPT_BYTES
        )
    if "adapted" in spec:
        values["adapted"] = read_rewrites(located(spec["adapted"]), f"{where}: {spec['adapted']}")
    skills: list[InputFile] = []
    for path in map(located, spec.get("skills", ())):
        place = f"{where}: skills"
        skills += input_files(path, place, f"{path.name}/") if path.is_dir() else [input_file(path, path.name, place)]
    values["skills"] = tuple(skills)
    return values


def _on_any_route(model: str) -> str:
    """A gateway puts the lab in front of a model's name, and a way of routing behind it."""
    return without_routing(model.lower().rpartition("/")[2])


def _unsanctioned(lane: Spec, routes: Spec, where: str) -> str | None:
    alike = (route for model, route in routes.items() if _on_any_route(model) == _on_any_route(lane["model"]))
    sanctioned = dict(routes.get(lane["model"]) or next(alike, {}))
    if "harness" in sanctioned:
        sanctioned["harness"] = re.sub("[ _]", "-", sanctioned["harness"].strip().lower())
    if "provider" in sanctioned:
        sanctioned["provider"] = name = preset_name(sanctioned["provider"])
        lane = lane | {"provider": preset_name(lane.get("provider") or "")}
        if name in FULL_PRESETS and lane["provider"] == name:
            sanctioned.setdefault("base_url", FULL_PRESETS[name].base_url)
    if "base_url" in sanctioned:
        sanctioned["base_url"] = _base_url(sanctioned["base_url"], where)
    differences = [
        f"{key} {value}, not {lane.get(key) or 'none'}" for key, value in sanctioned.items() if lane.get(key) != value
    ]
    if not differences:
        return None
    reason = f"the sanctioned route for {lane['model']} has {'; '.join(differences)}"
    if not lane.get("override_route"):
        raise UserError(f"{where}: {reason}. Use that route, or set override_route: true to run this lane unranked.")
    return reason
