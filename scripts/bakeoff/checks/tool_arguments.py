"""Tool calls as data: finding them in an output, and holding their arguments to a tool's schema."""

import json
from dataclasses import dataclass

from bakeoff.checks.base import BadCheck
from bakeoff.checks.json_fields import ANY_OF, alternatives, examples_of
from bakeoff.checks.output import Output
from bakeoff.config.chat_form import tool_call_from
from bakeoff.config.conversation import Tool, ToolCall
from bakeoff.config.json_text import parse_json
from bakeoff.config.model import Case
from bakeoff.config.options import Json
from bakeoff.config.tool_schemas import with_standard_types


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
    if values := alternatives(value):
        return {ANY_OF: [None if _is_default(one, schema) else without_defaults(one, schema) for one in values]}
    if not isinstance(value, dict):
        return value
    properties = found if isinstance(found := schema.get("properties"), dict) else {}
    given = ((name, item, properties.get(name)) for name, item in value.items())
    return {name: without_defaults(item, inner) for name, item, inner in given if not _is_default(item, inner)}


def _is_default(value: Json, schema: Json) -> bool:
    default = schema.get("default") if isinstance(schema, dict) else None
    return value == default and isinstance(value, bool) == isinstance(default, bool)


def right_calls(expected: Call) -> list[Call]:
    """An expected call once for each alternative that its arguments allow. A null among those leaves one out."""
    written = expected.arguments
    return [
        Call(expected.name, {k: v for k, v in one.items() if v is not None or not alternatives(written.get(k))})
        for one in examples_of(written)
        if isinstance(one, dict)
    ]


def argument_faults(call: Call, tool: Tool | None) -> list[tuple[str, str]]:
    """How a call breaks its tool's schema, as the user and as the model are told it."""
    if tool is None or not tool.parameters:
        return []
    from bakeoff.checks.json_schema import schema_faults

    try:
        return schema_faults(with_standard_types(tool.parameters), call.arguments)
    except BadCheck:  # `why_unusable` has told the user
        return []


def why_unusable(tool: Tool) -> str | None:
    """Providers take schemas that are not valid, and such a one has no rule for a call to break."""
    from bakeoff.checks.json_schema import validator

    try:
        validator(with_standard_types(tool.parameters or {}))
    except BadCheck as fault:
        return str(fault)
    return None
