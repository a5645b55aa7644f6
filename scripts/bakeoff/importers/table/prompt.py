"""What a table's rows send: a prompt for the user to edit, or the row's own messages, with its tools and pictures."""

import json
from pathlib import Path
from string import ascii_uppercase

from bakeoff.config.digests import file_digest
from bakeoff.config.options import Json
from bakeoff.config.pictures import pictures_in
from bakeoff.config.tool_schemas import with_standard_types
from bakeoff.importers.table.answers import data_in, slot
from bakeoff.importers.table.roles import Roles, picture_at, plain
from bakeoff.importers.table.sheet import Sheet, Values


def request_of(sheet: Sheet, roles: Roles, ending: str) -> tuple[dict[str, Json], str | None]:
    """The keys of case.yaml that shape the request, and the text of prompt.md."""
    keys: dict[str, Json] = {}
    if tools := roles.tools:
        sheet.put(tools, lambda row: _rewritten(row[tools], list(map(_standard_tool, data_in(row[tools]) or ()))))
        keys["tools"] = slot(tools)
    if chat := next((one for one in roles.inputs if all(map(_messages_in, sheet.cells(one)))), None):
        sheet.put(chat, lambda row: _rewritten(row[chat], _messages_in(row[chat])))
        return keys | {"messages": slot(chat)}, None
    if roles.system:
        keys["messages"] = [{"role": "system", "content": slot(roles.system)}]
    pictures = [column for column in roles.inputs if pictures_in(sheet.cells(column)[0])]
    texts = [column for column in roles.inputs if column not in pictures]
    parts = [slot(one) if len(texts) == 1 else f"{one.replace('_', ' ').capitalize()}:\n{slot(one)}" for one in texts]
    parts = ["".join(map(slot, pictures)) + "".join(parts[:1]), *parts[1:]]
    if len(roles.options) > 1 and all(len(sheet.cells(one)) == len(sheet.rows) for one in roles.options):
        parts.append("\n".join(f"{ascii_uppercase[n]}. {slot(one)}" for n, one in enumerate(roles.options)))
    elif roles.options:
        keys["template"] = "jinja"
        parts.append(_choices_in_jinja(roles))
    return keys, "\n\n".join(filter(None, [*parts, ending])) + "\n"


def picture_inputs(sheet: Sheet, roles: Roles) -> dict[str, bytes]:
    """Copies of the pictures that cells name. Each is called by its digest: a name may give the answer away."""
    files: dict[str, Path] = {}

    def names(row: Values) -> str:
        paths = filter(None, (picture_at(row[column], sheet) for column in roles.picture_files))
        own = {f"{file_digest(path)[:16]}{path.suffix.lower()}": path for path in paths}
        files.update(own)
        return ";".join(own)

    if roles.picture_files:
        sheet.put("inputs", names)
    return {f"inputs/{name}": path.read_bytes() for name, path in files.items()}


def _choices_in_jinja(roles: Roles) -> str:
    names = list(map(plain, roles.options))
    choices = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
    letter = f'{{{{ "{ascii_uppercase}"[loop.index0] }}}}'
    return f"{{% for choice in {choices} %}}{{% if choice %}}{letter}. {{{{ choice }}}}\n{{% endif %}}{{% endfor -%}}"


def _messages_in(cell: str) -> list[Json]:
    """Those of a chat, which may be the only one of a list of chats, up to the last reply."""
    found = data_in(cell)
    found = found[0] if isinstance(found, list) and len(found) == 1 and isinstance(found[0], list) else found
    if not (isinstance(found, list) and all(isinstance(one, dict) and "role" in one for one in found)):
        return []
    return found[:-1] if found and found[-1]["role"] == "assistant" else found


def _standard_tool(tool: Json) -> Json:
    if not isinstance(tool, dict):
        return tool
    if "function" in tool:
        return tool | {"function": _standard_tool(tool["function"])}
    return tool | {"parameters": with_standard_types(tool["parameters"])} if "parameters" in tool else tool


def _rewritten(cell: str, value: list[Json]) -> str:
    return cell if value == (data_in(cell) or []) else json.dumps(value, ensure_ascii=False)
