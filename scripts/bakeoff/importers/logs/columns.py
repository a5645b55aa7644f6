"""The columns of a row that hold what production sent."""

from collections.abc import Sequence

from bakeoff.config.chat_form import chat_messages
from bakeoff.config.conversation import Tool
from bakeoff.config.options import Json
from bakeoff.importers.logs.request import LoggedRequest


def sent_columns(request: LoggedRequest, tools: Sequence[Tool]) -> dict[str, Json]:
    """`tools` are the request's, or those that were rebuilt for it."""
    return {
        "settings": request.settings,
        "tool_choice": request.tool_choice,
        "response_format": request.response_format,
        "messages": chat_messages(request.messages),
        "tools": list(map(_chat_tool, tools)),
    }


def _chat_tool(tool: Tool) -> dict[str, Json]:
    given = {"name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": tool.strict}
    return {"type": "function", "function": {key: value for key, value in given.items() if value}}
