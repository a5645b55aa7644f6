"""Writing a proposed folder: its table, with a row for each request, and its case.yaml."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from bakeoff.config.conversation import Tool
from bakeoff.config.options import Json
from bakeoff.config.yaml_text import yaml_text
from bakeoff.importers.logs.columns import sent_columns
from bakeoff.importers.logs.examples import Example
from bakeoff.importers.logs.keys import scrubbed
from bakeoff.importers.logs.proposal import Folder
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.strata import field_values

_SENT = ("messages", "tools", "tool_choice", "response_format", "settings")
_RUBRIC = """\
Judge the assistant's next reply in this conversation. The reference is the reply that was given in production. It
shows what was needed, but it may be wrong, and other words, or a reply that mends its mistake, are as good.

## correctness (1-5)
Whether what it says follows from the conversation and from the results of tools, with nothing made up.

## helpfulness (1-5)
Whether it does what the user needs at this point. Length earns nothing.

## instruction fidelity (1-5)
Whether it keeps to the system prompt and to what the user asked for.
"""


@dataclass(frozen=True)
class CaseFiles:
    """The files of one case folder, by name."""

    files: dict[str, bytes]
    rows_with_keys: int  # which were taken out


def slices_of(example: Example) -> dict[str, str]:
    tool = " + ".join(sorted({call.name for call in example.calls})) or "none"
    labels = {column: value for column, value in field_values(example.data).items() if column in example.fields}
    return {"tool": tool, "system_prompt": example.job, "length": example.length} | labels


def case_files(
    folder: Folder, requests: Iterable[LoggedRequest], rebuilt: Mapping[str, tuple[Tool, ...]], task_type: str
) -> CaseFiles:
    """`requests` are those of the folder's examples, whole. They are read one by one."""
    share_tools = len({example.tools or (rebuilt.get(example.job) and example.job) for example in folder.examples}) == 1
    table, columns, with_keys = io.BytesIO(), set[str](), 0
    files: dict[str, bytes] = {}
    for example, request in zip(folder.examples, requests, strict=True):
        tools_offered = request.tools or rebuilt.get(example.job, ())
        row = _row(
            example, request, tools_offered, is_rebuilt=bool(folder.response_format) or tools_offered != request.tools
        )
        clean = scrubbed(row)
        with_keys += clean != row
        if share_tools and (tools := clean.pop("tools", None)) and not files:
            files["tools.json"] = _json_file(tools)
        columns.update(clean)
        # Straight to bytes: as text, a row with an image and one emoji would take four times its size.
        table.writelines([msgspec.json.format(msgspec.json.encode(clean), indent=0), b"\n"])
    spec: dict[str, Any] = {"table": "rows.jsonl", "task_type": task_type, "group_column": "conversation"}
    of_the_reply = ("tool", "calls", "reply", "logged", "top_up", *folder.examples[0].fields)
    spec |= {"from_traffic": True, "reply_columns": [column for column in of_the_reply if column in columns]}
    spec |= {key: f"{{{{ {key} }}}}" for key in _SENT if key in columns}
    spec |= {"tools": "tools.json"} if files else {}
    spec |= {"response_format": folder.response_format} if folder.response_format else {}
    spec |= {"checks": list(folder.checks)} if folder.checks else {}
    if any(check["kind"] == "judge" for check in folder.checks):
        files["rubric.md"] = _RUBRIC.encode()
    elif folder.has_free_text:
        spec["unchecked"] = True
    if folder.schema:
        files["schema.json"] = _json_file(scrubbed(folder.schema))
    files |= {"case.yaml": yaml_text(scrubbed(spec)).encode(), "rows.jsonl": table.getvalue()}
    return CaseFiles(files, with_keys)


def _row(example: Example, request: LoggedRequest, tools: tuple[Tool, ...], *, is_rebuilt: bool) -> dict[str, Json]:
    row = {
        "id": example.id,
        "conversation": f"c{example.conversation + 1}",
        "top_up": example.top_up,
        **slices_of(example),
        "logged_at": request.time and datetime.fromtimestamp(request.time, UTC).isoformat(timespec="seconds"),
        "logged_id": request.response_id or request.record_id,
        "calls": [{"name": call.name, "arguments": call.arguments} for call in example.calls],
        "reply": example.text if example.data is None else json.dumps(example.data, ensure_ascii=False),
        "logged": json.loads(json.dumps(msgspec.to_builtins(replace(example.logged, rebuilt=is_rebuilt)))),
        **sent_columns(request, tools),
    }
    return {column: value for column, value in row.items() if value}


def _json_file(value: Json) -> bytes:
    return f"{json.dumps(value, ensure_ascii=False, indent=2)}\n".encode()
