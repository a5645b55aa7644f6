"""A rollout as the config of LiteLLM's proxy."""

import re
from collections.abc import Iterator
from typing import Any

from bakeoff.config.lane import SECRET_NAME, VARIABLE, Lane
from bakeoff.config.model import Route
from bakeoff.config.options import Json
from bakeoff.config.providers import PROVIDERS, preset_of
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.harnesses.api.endpoints import url_of
from bakeoff.harnesses.api.wires import WIRES
from bakeoff.rollout.plan import Rollout, own_fields

HOOK_MODULE = "bakeoff_rollout"
_UNTAGGED = "default"  # LiteLLM's word


def config(plan: Rollout, *, with_hook: bool) -> str:
    """The application goes on asking for the old model's name, and the gateway shares those requests out."""
    name, old = usual_name(plan), plan.old
    if not plan.share:
        return yaml_text({"model_list": [_deployment(name, old)], **_hook(with_hook)})
    router: dict[str, Any] = {"routing_strategy": "simple-shuffle", "fallbacks": [{name: [f"{name}-fallback"]}]}
    if isinstance(plan.policy, Route):
        tags = route_tags(plan, plan.policy)
        moved = [tag for own in tags.values() for tag in own]
        entries = [_deployment(name, lane, weight=plan.share, tags=tags[lane.name]) for lane in plan.new]
        entries += [_deployment(name, old, weight=100 - plan.share, tags=moved)] * (plan.share < 100)
        entries += [_deployment(name, old, tags=[_UNTAGGED]), _deployment(f"{name}-fallback", old, tags=[_UNTAGGED])]
        router["enable_tag_filtering"] = True
    else:
        entries = [_deployment(name, plan.new[0], weight=plan.share)]
        entries += [_deployment(name, old, weight=100 - plan.share)] * (plan.share < 100)
        entries += [_deployment(f"{name}-fallback", old)]
    return yaml_text({"model_list": entries, "router_settings": router, **_hook(with_hook)})


def config_of_lanes(plan: Rollout, *, with_hook: bool) -> str:
    """For an application that chooses among the lanes itself, by `model_name`."""
    return yaml_text(
        {"model_list": [_deployment(model_name(plan, one), one) for one in plan.lanes], **_hook(with_hook)}
    )


def usual_name(plan: Rollout) -> str:
    """The one that the application asks for. An import puts the lab before a logged name to ask it at OpenRouter."""
    old, logged = plan.old, [case.logged.model for case in plan.comparison.cases if case.logged]
    is_added = old.logged and old.provider == "openrouter" and logged and not any("/" in name for name in logged)
    return old.model.rpartition("/")[2] if is_added else old.model


def model_name(plan: Rollout, lane: Lane) -> str:
    return usual_name(plan) if lane.name == plan.old.name else f"{plan.comparison.name}-{lane.name}"


def route_tags(plan: Rollout, route: Route) -> dict[str, list[str]]:
    """By new lane. Only values that were tested get one, so that a request with no tag stays with the old model."""
    tags: dict[str, set[str]] = {lane.name: set() for lane in plan.new}
    for case in plan.comparison.cases:
        if (lane := route.lanes_for(case)[0]) in tags:
            tags[lane].add(f"{route.column}:{case.value_of(route.column)}")
    return {lane: sorted(own) or [f"{route.column}:{lane}"] for lane, own in tags.items()}


def hook_fields(plan: Rollout) -> dict[str, dict[str, Json]]:
    """A request's own settings win over a deployment's. Only `extra_body` wins over them, and only on the chat wire."""
    fields = {lane.name: _parameters(lane) for lane in plan.lanes if lane.wire != "openai"}
    return {lane: own for lane, own in fields.items() if own}


def _parameters(lane: Lane) -> dict[str, Json]:
    fields = own_fields(lane, "anthropic" if lane.wire == "anthropic" else "openai")
    return {name: value for name, value in fields.items() if value is not None}


def _hook(with_hook: bool) -> dict[str, Any]:
    return {"litellm_settings": {"callbacks": [f"{HOOK_MODULE}.hook"]}} if with_hook else {}


def _deployment(name: str, lane: Lane, **routing: Json) -> dict[str, Any]:
    preset = preset_of(lane)
    refused = [field for field, sent in (preset.own_fields if preset else {}).items() if sent != field]
    parameters = {
        **_address(lane),
        # With no key at all, LiteLLM would send this host the one for OpenAI.
        "api_key": f"os.environ/{lane.api_key_env}" if lane.api_key_env else "none",
        "extra_headers": {header: value for header, value, _ in _headers(lane)},
        "extra_body": _parameters(lane) if lane.wire == "openai" else None,
        "additional_drop_params": [*refused, *(field for field, value in lane.extra_body.items() if value is None)],
        **{
            key: int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in routing.items()
        },
    }
    given = {key: value for key, value in parameters.items() if value}
    return {"model_name": name, "litellm_params": given, "model_info": {"lane": lane.name}}


def _address(lane: Lane) -> dict[str, str]:
    """LiteLLM's `openai/` is any server of that format, so the requests go where the tested ones went."""
    url, path = url_of(lane), WIRES[lane.wire].path
    if not url.endswith(path):
        raise UserError(
            f"LiteLLM cannot ask {lane.name} at the address that was tested. Add it to your config by hand."
        )
    base_url = url.removesuffix(path)
    if lane.wire == "anthropic":
        prefix, base_url = "anthropic", base_url.removesuffix("/v1")
    else:
        prefix = "openrouter" if lane.provider == "openrouter" else "openai"
    is_home = prefix in PROVIDERS and lane.base_url == PROVIDERS[prefix].base_url
    model = f"{prefix}/{'responses/' * (lane.wire == 'responses')}{lane.model}"
    return {"model": model, "api_base": "" if is_home else base_url}


def _headers(lane: Lane) -> Iterator[tuple[str, str, str | None]]:
    """Each with its value, and the variable that the user must add for it. LiteLLM fills in only a whole value."""
    for header, value in lane.headers.items():
        if whole := VARIABLE.fullmatch(value):
            yield header, f"os.environ/{whole[1]}", None
        elif VARIABLE.search(value) or SECRET_NAME.search(header):
            variable = re.sub(r"\W", "_", f"{lane.name}_{header}", flags=re.ASCII).upper()
            yield header, f"os.environ/{variable}", variable
        else:
            yield header, value, None


def new_variables(plan: Rollout) -> Iterator[str]:
    """What the user must set beside the keys, in words."""
    for lane in plan.lanes:
        for header, _, variable in _headers(lane):
            if variable:
                yield f"Set {variable} to the whole value of the header {header} of {lane.name}."
