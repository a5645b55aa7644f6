"""What one request asks for beside its messages: the case's tools and settings, under the lane's own."""

from collections.abc import Mapping
from dataclasses import dataclass

from bakeoff.config.conversation import Tool
from bakeoff.config.lane import TOKEN_LIMITS, Lane
from bakeoff.config.model import CaseRequest
from bakeoff.config.model_names import same_model
from bakeoff.config.options import Json
from bakeoff.config.providers import preset_of

# Settings that the wires spell differently, by the name that they have here.
_SPELLINGS = {
    "max_tokens": TOKEN_LIMITS,
    "effort": ("effort", "reasoning_effort"),
    "stop": ("stop", "stop_sequences"),
}
_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
# What only OpenAI's chat format has.
CHAT_ONLY = frozenset({"seed", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "prediction"})
_NEWER_LIMIT = "max_completion_tokens"
ONLY_FOR = "only_for"  # among a case's settings: more of them, by the one model that is sent those


@dataclass(frozen=True)
class Settings:
    """The settings of one request, in OpenAI's chat form. Each wire writes them in its own."""

    tools: tuple[Tool, ...]
    tool_choice: Json
    parallel_tool_calls: bool | None
    response_format: Mapping[str, Json] | None
    temperature: float | None
    max_tokens: int | None
    limit_as_asked: str | None  # the case's own spelling of that, where the lane's server is sure to know it
    effort: str | None
    stop: list[str] | None
    other: Mapping[str, Json]  # under the names that the case gave them

    @classmethod
    def of(cls, request: CaseRequest, lane: Lane) -> "Settings":
        """What the lane sets, in `extra_body` too and under any spelling, wins over the case."""
        overridden = {_NAMES.get(name, name) for name in lane.extra_body}
        if {"reasoning", "thinking"} & overridden:
            overridden.add("effort")
        shared = {name: value for name, value in request.settings.items() if name != ONLY_FOR}
        special, preset = _only_for(request, lane), preset_of(lane)
        asked = {_NAMES.get(name, name): value for name, value in (*shared.items(), *special.items())}
        # Nothing but the case tells which spelling the model behind a deployment's or a gateway's name takes.
        spelt = special if preset is None else shared | special if preset.has_deployments else {}
        own = {"temperature": lane.temperature, "max_tokens": lane.max_tokens, "effort": lane.effort}
        values = {name: value for name, value in asked.items() if name not in overridden}
        values |= {name: value for name, value in own.items() if value is not None}
        stop, parallel = values.pop("stop", None), values.pop("parallel_tool_calls", None)
        return cls(
            tools=request.tools,
            # Providers refuse these two in a request that has no tools.
            tool_choice=request.tool_choice if request.tools else None,
            parallel_tool_calls=parallel if request.tools else None,
            response_format=lane.response_format or request.response_format,
            temperature=values.pop("temperature", None),
            max_tokens=values.pop("max_tokens", None),
            limit_as_asked=_NEWER_LIMIT if _NEWER_LIMIT in spelt else None,
            effort=values.pop("effort", None),
            stop=[stop] if isinstance(stop, str) else stop or None,
            other=values,
        )

    @property
    def forced_tool(self) -> str | None:
        """The one tool that the model is made to call."""
        return self.tool_choice["function"]["name"] if isinstance(self.tool_choice, dict) else None

    @property
    def forces_a_call(self) -> bool:
        return self.tool_choice not in (None, "auto", "none")

    @property
    def json_schema(self) -> dict[str, Json] | None:
        """The name, schema and strictness of the reply, however the `response_format` nests them."""
        wanted = self.response_format or {}
        if wanted.get("type") != "json_schema" and "json_schema" not in wanted:
            return None
        inner = wanted.get("json_schema")
        return dict(inner) if isinstance(inner, dict) else {k: v for k, v in wanted.items() if k != "type"}

    def without(self, names: frozenset[str]) -> dict[str, Json]:
        """The other settings, but for those that a wire has no field for."""
        return {name: value for name, value in self.other.items() if name not in names}


def _only_for(request: CaseRequest, lane: Lane) -> dict[str, Json]:
    """The settings that the case has for this model alone. A lane's effort takes the place of their thinking."""
    by_model = request.settings.get(ONLY_FOR, {})
    found: dict[str, Json] = next((own for model, own in by_model.items() if same_model(model, lane.model)), {})
    return {name: value for name, value in found.items() if not (lane.effort and name == "thinking")}


def parameters_of(tool: Tool) -> dict[str, Json]:
    """A tool's schema as the APIs demand it: an object, with properties. A strict one that names none is closed."""
    schema = dict(tool.parameters or {})
    if tool.strict and not schema.get("properties"):
        schema.setdefault("additionalProperties", False)
    return schema | {name: value for name, value in {"type": "object", "properties": {}}.items() if name not in schema}


def present(fields: Mapping[str, Json]) -> dict[str, Json]:
    """Those that have a value."""
    return {name: value for name, value in fields.items() if value is not None}
