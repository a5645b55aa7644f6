"""Parsing what a case sends: its messages, its tools and its settings, for the case itself or for one row."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from dataclasses import replace as copy_with
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff import limits
from bakeoff.config.chat_form import messages_from_chat, tools_from_chat
from bakeoff.config.conversation import Message, Tool
from bakeoff.config.json_text import parse_json
from bakeoff.config.lazy_messages import LONG_TEMPLATE, LazyMessages
from bakeoff.config.loop import LoopTemplate
from bakeoff.config.model import CaseRequest
from bakeoff.config.options import Json
from bakeoff.config.templates import Filler, texts_in
from bakeoff.config.text import read_text
from bakeoff.errors import UserError

_CHOICES = ("auto", "none", "required")
_OWN_KEYS = ("model", "messages", "stream", "tools", "tool_choice", "response_format", "n")


@dataclass(frozen=True)
class RequestTemplate:
    """The part of a case that goes to the model, with a table's placeholders still in it."""

    written: dict[str, Json]  # by the keys of case.yaml
    prompt: str | None
    shared_tools: tuple[Tool, ...]  # from a file, which is no template
    loop: LoopTemplate | None = None

    @classmethod
    def read(
        cls, spec: dict[str, Any], prompt: str | None, folder: Path, where: str, loop: LoopTemplate | None
    ) -> "RequestTemplate":
        written = {key: spec[key] for key in ("messages", *CaseRequest.__struct_fields__) if key in spec}
        tools: tuple[Tool, ...] = ()
        if isinstance(name := written.get("tools"), str) and not re.search(r"\{[{%]", name):
            with _at(f"{where}: {written.pop('tools')}"):
                tools = tools_from_chat(parse_json(read_text(folder / name, f"{where}: {name}", limits.YAML_BYTES)))
        return cls(written, prompt, tools, loop)

    def fields(self, filler: Filler | None, where: str) -> dict[str, Any]:
        """The fields of the case. `filler` is None for a case with no table."""
        messages, request = self._filled(filler, where)
        if filler and self._length > LONG_TEMPLATE:
            if filler.allowance:  # the rows share the template itself
                filler.allowance.left += min(self._length, sum(len(message.content) for message in messages))
            again = copy_with(filler, allowance=None)
            lazy = LazyMessages(lambda: self._filled(again, where)[0], len(messages))
            return {"messages": lazy, "request": request}
        return {"messages": messages, "request": request}

    @cached_property
    def _length(self) -> int:
        return sum(map(len, texts_in([self.prompt, self.written.get("messages")])))

    def _filled(self, filler: Filler | None, where: str) -> tuple[tuple[Message, ...], CaseRequest]:
        def parsed(key: str, parse: Callable[[Json], Any], default: Any) -> Any:
            value = filler.data(self.written.get(key)) if filler else self.written.get(key)
            with _at(f"{where}: {key}"):
                return default if value is None else parse(value)

        messages: tuple[Message, ...] = parsed("messages", messages_from_chat, ())
        if self.prompt is not None:
            messages += (Message("user", filler.text(self.prompt) if filler else self.prompt),)
        loop = self.loop.filled(filler, where) if self.loop else None
        if loop and loop.turns and not (messages and messages[-1].role in ("user", "tool")):
            messages, loop = (*messages, Message("user", loop.turns[0])), replace(loop, turns=loop.turns[1:])
        if not any(message.role == "user" for message in messages) and not (loop and loop.user):
            raise UserError(f"{where}: there is no prompt.md, and `messages` has no message from the user")
        tools = parsed("tools", tools_from_chat, self.shared_tools)
        request = CaseRequest(
            tools=tools,
            tool_choice=parsed("tool_choice", lambda value: _tool_choice(value, tools), None),
            response_format=parsed("response_format", _mapping, None),
            settings=parsed("settings", _settings, {}),
            loop=loop,
        )
        return messages, request


@contextmanager
def _at(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UserError(f"{where}: {error}.") from None


def _mapping(value: Json) -> dict[str, Json]:
    if not isinstance(value, dict):
        raise ValueError("must be a mapping of keys to values")
    return value


def _settings(value: Json) -> dict[str, Json]:
    if taken := [key for key in _OWN_KEYS if key in _mapping(value)]:
        raise ValueError(f'remove "{taken[0]}", which the lane or another key of the case sets')
    by_model = value.get("only_for") or {}
    if not isinstance(by_model, dict) or not all(isinstance(own, dict) for own in by_model.values()):
        raise ValueError("only_for must give settings by model, as in {gpt-4.1: {seed: 7}}")
    for own in by_model.values():
        _settings(own)
    return {key: item for key, item in value.items() if item is not None}


def _tool_choice(value: Json, tools: tuple[Tool, ...]) -> Json:
    """One of the three words, or {type: function, function: {name}}. A tool's bare name stands for that."""
    if value in _CHOICES:
        return value
    named = value.get("function", value) if isinstance(value, dict) else {"name": value}
    name = named.get("name") if isinstance(named, dict) else None
    if not isinstance(name, str) or (tools and name not in [tool.name for tool in tools]):
        raise ValueError(f"must be {', '.join(_CHOICES)} or the name of one of the tools")
    return {"type": "function", "function": {"name": name}}
