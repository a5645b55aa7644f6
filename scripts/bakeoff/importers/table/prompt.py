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
    inputs = list(roles.inputs)
    if chat := next((one for one in inputs if all(map(_messages_in, sheet.cells(one)))), None):
        sheet.put(chat, lambda row: _rewritten(row[chat], _with_system(row, chat, roles.system)))
        keys["messages"] = slot(chat)
        inputs.remove(chat)
        if not (inputs or roles.options or ending):
            return keys, None
        inputs += _last_turn_apart(sheet, chat)
    elif roles.system:
        keys["messages"] = [{"role": "system", "content": slot(roles.system)}]
    pictures = [column for column in inputs if pictures_in(sheet.cells(column)[0])]
    texts = [column for column in inputs if column not in pictures]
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


def _with_system(row: Values, chat: str, system: str | None) -> list[Json]:
    messages = _messages_in(row[chat])
    first = {"role": "system", "content": row[system] if system else ""}
    return [first, *messages] if first["content"].strip() and first not in messages else messages


def _last_turn_apart(sheet: Sheet, chat: str) -> list[str]:
    """Moves a plain last turn of the user to a column for the prompt, since some models refuse two such in a row."""

    def last_text(row: Values) -> str:
        match data_in(row[chat]):
            case [*_, {"role": "user", "content": str(text), **others}] if not others:
                return text
        return ""

    if not all(map(last_text, sheet.rows)):
        return []
    sheet.put(column := sheet.free_name("message"), last_text)
    sheet.put(chat, lambda row: _rewritten(row[chat], data_in(row[chat])[:-1]))
    return [column]


def _standard_tool(tool: Json) -> Json:
    if not isinstance(tool, dict):
        return tool
    if "function" in tool:
        return tool | {"function": _standard_tool(tool["function"])}
    return tool | {"parameters": with_standard_types(tool["parameters"])} if "parameters" in tool else tool


def _rewritten(cell: str, value: list[Json]) -> str:
    return cell if value == (data_in(cell) or []) else json.dumps(value, ensure_ascii=False)
