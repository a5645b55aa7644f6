"""Settings that a model is known to refuse. A model that is not named here is taken to accept anything."""

import re
from collections.abc import Iterator, Sequence

from bakeoff.config.claude import Claude, sets_sampling
from bakeoff.config.lane import Lane
from bakeoff.config.model_names import parse_name
from bakeoff.harnesses.api.completion import Body, dig
from bakeoff.harnesses.api.strict_schemas import has_free_keys, is_loose, strict_objects
from bakeoff.harnesses.api.wires import WIRES

_SAMPLING = ("temperature", "top_p", "top_k")
# The efforts that a model takes. The first pattern that fits the start of its name counts.
_EFFORTS = {
    r"gpt-[34]|gpt-5-chat|chatgpt": "",
    r"o[134]\b": "low medium high",
    r"gpt-5-pro": "high",
    r"gpt-5(-mini|-nano)?(-20|$)": "minimal low medium high",
    r"gpt-5\.[1-3]-chat": "medium",
    r"gpt-5\.[245]-pro": "medium high xhigh",
    r"gpt-6(\.\d)?-astra|gpt-6\.[12]-sol": "low medium high xhigh max",
    r"glm-5\.3": "low high max",
}
# The fields that a model refuses. Each pattern that fits counts.
_FIELDS = {
    r"o3(?!-mini)|o4|gpt-5(-mini|-nano)?(-20|$)|gpt-6-luna|gpt-6\.3-astra": "stop",
    r"gpt-5(-mini|-nano)?(-20|$)": "presence_penalty frequency_penalty",
    r"grok-3-mini|grok-4": "presence_penalty frequency_penalty",
    r"grok-3-mini|grok-4(-0709|$)": "stop",
}
_OPENAI_REASONS = re.compile(r"o[134]\b|gpt-5(?!-chat)|gpt-6")
_ONLY_WHEN_ASKED = re.compile(r"gpt-5\.[1-4](?!.*-(pro|chat))(?!(?<=1)-codex)")  # these reason only with an effort
_RESPONSES_ONLY = re.compile(r"(o[13]|gpt-5[\d.]*)-(pro|codex)")
_NO_TOOLS_IN_CHAT = re.compile(r"gpt-5\.[4-9]|gpt-6")  # beside an effort
_DEEPSEEK_THINKS = re.compile(r"deepseek-(reasoner|flash|v4)")


def refusals(lane: Lane, body: Body) -> Iterator[str]:
    """What the model refuses in this request, and the way out. Each completes "The model refuses ..."."""
    name, effort = parse_name(lane.model).text, WIRES[lane.wire].sent_effort(body)
    if (claude := Claude.named(lane.model)) and claude.family and claude.version < (6,):
        yield from _at_anthropic(claude, lane, body, effort)
    taken = next((efforts for pattern, efforts in _EFFORTS.items() if re.match(pattern, name)), None)
    if taken is not None:
        yield from _effort(effort, taken.split())
    unknown = (field for pattern, fields in _FIELDS.items() if re.match(pattern, name) for field in fields.split())
    if sent := [field for field in unknown if body.get(field)]:
        yield _left_out(sent)
    if re.match(r"gpt-\d|o[134]\b", name) and any(map(is_loose, strict_objects(body))):
        yield "a strict schema with optional properties, or without additionalProperties: false. Remove `strict`"
    if _OPENAI_REASONS.match(name):
        yield from _at_openai(name, lane, body, effort)
    thinks = _DEEPSEEK_THINKS.match(name) and dig(body, "thinking", "type") != "disabled" and effort != "none"
    if thinks and _forces_a_call(body):
        yield "a forced tool_choice while it thinks. Give the lane extra_body: {thinking: {type: disabled}}"


def _effort(effort: str | None, taken: Sequence[str]) -> Iterator[str]:
    if effort and effort not in taken:
        way_out = f"Give the lane one of {', '.join(taken)}" if taken else "It takes none"
        yield f"the effort {effort}. {way_out}"


def _forces_a_call(body: Body) -> bool:
    choice = body.get("tool_choice")
    return (choice.get("type") if isinstance(choice, dict) else choice) not in (None, "auto", "none")


def _left_out(names: Sequence[str], when: str = "") -> str:
    nulls = ", ".join(f"{name}: null" for name in names)
    return f"{' and '.join(names)}{when}. Remove that, or give the lane extra_body: {{{nulls}}}"


def _at_anthropic(claude: Claude, lane: Lane, body: Body, effort: str | None) -> Iterator[str]:
    family, version, thinking = claude.family, claude.version, dig(body, "thinking", "type")
    sampling = [name for name in _SAMPLING if name in body]
    thinks = thinking in ("enabled", "adaptive")
    if sets_sampling(body) and (version >= (4, 7) or thinks):
        yield _left_out(sampling, "" if version >= (4, 7) else " while it thinks")
    elif {"temperature", "top_p"} <= set(sampling) and version >= (4, 5):
        yield _left_out(["top_p"], " beside temperature")
    elif isinstance(temperature := body.get("temperature"), int | float) and temperature > 1:
        yield "a temperature above 1. Give the lane a lower one"
    if _forces_a_call(body) and version >= ((5, 1) if family in ("fable", "mythos") else (5, 5)) and family != "haiku":
        yield "a forced tool_choice. Use auto"
    if lane.wire != "anthropic":  # a gateway has its own words for thinking
        return
    if any(not str(stop).strip() for stop in body.get("stop_sequences") or ()):
        yield "a stop that is only white space. Remove that, or give the lane extra_body: {stop: null}"
    if any(map(has_free_keys, strict_objects(body))):
        yield "an object with free keys in a response_format or a strict tool. Name its properties"
    if dig(body, "output_config", "effort"):
        beyond = [] if claude.takes_budget else ["max"] if version < (4, 7) else ["xhigh", "max"]
        yield from _effort(effort, ["low", "medium", "high", *beyond] if claude.takes_effort else [])
    if thinking == "enabled" and version >= (4, 7):
        yield "a budget of thinking tokens. Give the lane an effort instead"
    elif thinking == "enabled" and _forces_a_call(body):
        yield "a forced tool_choice while it thinks. Use auto"
    if thinking == "disabled" and (family in ("fable", "mythos") or (family, version) == ("opus", (5, 5))):
        yield "to work without thinking. Give the lane effort: low"


def _at_openai(name: str, lane: Lane, body: Body, effort: str | None) -> Iterator[str]:
    reasons = effort != "none" and (effort or not _ONLY_WHEN_ASKED.match(name))
    if reasons and (sampling := [field for field in _SAMPLING if body.get(field, 1) != 1]):
        yield _left_out(sampling, " while it reasons")
    if lane.wire == "openai" and _RESPONSES_ONLY.match(name):
        yield "the chat format. Give the lane wire: responses"
    elif lane.wire == "openai" and body.get("tools") and effort not in (None, "none") and _NO_TOOLS_IN_CHAT.match(name):
        yield "tools beside an effort in the chat format. Give the lane wire: responses"
