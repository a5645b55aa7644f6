"""OpenLLMetry's older, flat form: `gen_ai.prompt.N.*`. Its newer releases write the GenAI form."""

from bakeoff.importers.logs.bodies import parsed
from bakeoff.importers.logs.formats.genai import from_entry
from bakeoff.importers.logs.formats.otlp import Entry
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable

_PARTS = ("text", "input_text", "output_text", "image_url", "image", "document", "tool_result", "tool_use", "thinking")
_LOSS = (
    "OpenLLMetry's flat form does not keep tool_choice, parallel_tool_calls, a tool's `strict`, seed or stop, "
    "and often not the token limit."
)


def recognises(entry: Entry) -> bool:
    flat = any(
        name.startswith(("gen_ai.prompt.", "gen_ai.completion.")) and name.endswith(".role")
        for name in entry.attributes
    )
    return flat and entry.text("llm.request.type") != "embedding"


def read(entry: Entry) -> LoggedRequest:
    tools = [
        tool | {"parameters": parsed(tool.get("parameters") or tool.get("input_schema"))}
        for tool in entry.under("llm.request.functions")
    ]
    # Of a request to the Responses API it drops earlier calls and results, and leaves no sign of that.
    if entry.lost_attributes or (tools and entry.name == "openai.response"):
        raise Unusable(Skip.INCOMPLETE)
    replies = [{"role": "assistant"} | reply for reply in entry.under("gen_ai.completion")]
    reply = next((reply for reply in replies if reply["role"] != "thinking"), None)
    messages = list(map(_message, entry.under("gen_ai.prompt")))
    return from_entry(entry, {"messages": messages, "tools": tools}, reply, _LOSS)


def _message(flat: Chat) -> Chat:
    """A list of parts is stored as JSON text, like a text that only happens to be JSON."""
    parts = parsed(flat.get("content"))
    if isinstance(parts, list) and parts and all(isinstance(p, dict) and p.get("type") in _PARTS for p in parts):
        return flat | {"content": parts}
    return flat
