"""Tool calls as data: finding them in an output, and holding their arguments to a tool's schema."""

import json
from dataclasses import dataclass

from bakeoff.checks.base import BadCheck
from bakeoff.checks.output import Output
from bakeoff.config.chat_form import tool_call_from
from bakeoff.config.conversation import Tool, ToolCall
from bakeoff.config.json_text import parse_json
from bakeoff.config.model import Case
from bakeoff.config.options import Json


@dataclass(frozen=True)
class Call:
    """A tool call with its arguments parsed."""

    name: str
    arguments: dict[str, Json]
    broken: str = ""  # the arguments as written, where they are no JSON object

    @classmethod
    def of(cls, call: ToolCall) -> "Call":
        try:
            arguments = parse_json(call.arguments.strip() or "{}")
        except ValueError:
            arguments = None
        return cls(call.name, arguments) if isinstance(arguments, dict) else cls(call.name, {}, call.arguments)

    def __str__(self) -> str:
        return f"{self.name}({self.broken or json.dumps(self.arguments, ensure_ascii=False)})"


def calls_from(written: Json) -> list[Call]:
    """Reads a list of calls, one call, or a message that has `tool_calls`. Raises ValueError."""
    if isinstance(written, dict):
        written = (written["tool_calls"] or []) if "tool_calls" in written else [written]
    if not isinstance(written, list | tuple):
        raise ValueError("it is no list of calls")
    # Read as a call with no arguments, {name, args} would be compared wrongly, and {name, age} is no call at all.
    if any(isinstance(one, dict) and len(one) > 1 and not {"arguments", "function"} & set(one) for one in written):
        raise ValueError("a call has a name and arguments")
    return [Call.of(tool_call_from(one)) for one in written]


def calls_made(output: Output, case: Case) -> list[Call]:
    """Every call of the attempt, in order. A recorded answer or a fixture gives its calls as JSON text."""
    calls = [Call.of(call) for message in output.messages for call in message.tool_calls]
    if calls or _was_offered_tools(output, case):
        return calls
    try:
        written = parse_json(output.answer_as_file())
        return [] if isinstance(written, dict) and set(written) == {"name"} else calls_from(written)
    except ValueError:
        return []


def _was_offered_tools(output: Output, case: Case) -> bool:
    """Then a call that the model only wrote out in its text is none, since production would not run it."""
    reply = output.attempt.reply if output.attempt else None
    return bool(case.request.tools and reply and reply.files is None and any(r.on_the_wire for r in reply.requests))


def without_defaults(value: Json, schema: Json) -> Json:
    """Leaves out each argument that says what leaving it out says: the schema's default, or else null."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, list):
        return [without_defaults(item, schema.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    properties = found if isinstance(found := schema.get("properties"), dict) else {}
    kept = {}
    for name, item in value.items():
        inner = properties.get(name)
        default = inner.get("default") if isinstance(inner, dict) else None
        if item != default or isinstance(item, bool) != isinstance(default, bool):
            kept[name] = without_defaults(item, inner)
    return kept


def argument_faults(call: Call, tool: Tool | None) -> list[tuple[str, str]]:
    """How a call breaks its tool's schema, as the user and as the model are told it."""
    if tool is None or not tool.parameters:
        return []
    from bakeoff.checks.json_schema import schema_faults

    try:
        return schema_faults(tool.parameters, call.arguments)
    except BadCheck:  # providers take schemas that are not valid, and such a one has no rule to break
        return []
