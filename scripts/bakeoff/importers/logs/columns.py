"""The columns of a row that hold what production sent."""

from collections.abc import Sequence

from bakeoff.config.chat_form import written_message, written_tool
from bakeoff.config.conversation import Tool
from bakeoff.config.options import Json
from bakeoff.importers.logs.request import LoggedRequest


def sent_columns(request: LoggedRequest, tools: Sequence[Tool]) -> dict[str, Json]:
    """`tools` are the request's, or those that were rebuilt for it."""
    return {
        "settings": request.settings,
        "tool_choice": request.tool_choice,
        "response_format": request.response_format,
        "messages": list(map(written_message, request.messages)),
        "tools": list(map(written_tool, tools)),
    }
