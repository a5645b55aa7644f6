"""promptfoo's prompts: reading them, and the messages that one makes for a test."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.config.chat_form import messages_from_chat
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.config.tables import read_table
from bakeoff.config.templates import texts_in
from bakeoff.config.yaml_text import as_json, parse_yaml
from bakeoff.errors import UserError
from bakeoff.importers.names import Names
from bakeoff.importers.promptfoo import nunjucks
from bakeoff.importers.promptfoo.source import YAML, NoCounterpart, Source, as_list, is_code, is_file

_ELSEWHERE = re.compile(r"exec:|(?:portkey|langfuse|helicone)://")
_CHAT_START = re.compile(r'\s*\[\s*\{\s*"(?:role|content)"\s*:')
_BARE_PATH = re.compile(r"[^\s{}]+\.(?:txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(?::[\w.]+)?")


@dataclass(frozen=True)
class Prompt:
    """One prompt. Its text may spell chat messages in JSON or YAML."""

    name: str
    text: str
    config: dict[str, Json] = field(default_factory=dict)  # settings that it lays over a provider's

    def template(self, prefix: str = "", suffix: str = "") -> Json:
        """Chat messages whose texts are templates, or else one template."""
        return _chat_in(text := prefix + self.text + suffix, also_yaml=False) or text

    def filled(self, variables: Mapping[str, Json], prefix: str = "", suffix: str = "") -> Json:
        """What is sent: a text, or chat messages. Raises NoCounterpart."""
        sent = nunjucks.render_all(self.template(prefix, suffix), variables)
        if isinstance(sent, str):
            sent = _chat_in(sent, also_yaml=True) or sent
        if isinstance(sent, str):
            if not sent.strip():
                raise NoCounterpart("its prompt is empty")
            if _CHAT_START.match(sent):
                raise NoCounterpart("its chat messages are not valid JSON. `| dump` puts a variable into JSON")
            return sent
        try:
            if not any(
                one.role == "user" and (one.content.strip() or one.attachments) for one in messages_from_chat(sent)
            ):
                raise ValueError("the user says nothing in them")
        except ValueError as error:
            raise NoCounterpart(f"its messages cannot be sent ({error})") from None
        return sent

    @property
    def variables(self) -> set[str]:
        return {name for text in texts_in(self.template()) for name in nunjucks.names_in(text)}


def _chat_in(text: str, *, also_yaml: bool) -> list[Json] | None:
    found = None
    with suppress(ValueError, UserError):
        if text.lstrip().startswith("["):
            found = parse_json(text)
        elif also_yaml and text.lstrip().startswith("- role:"):
            found = as_json(parse_yaml(text, "the prompt"))
    is_chat = isinstance(found, list) and all(isinstance(one, dict) and "role" in one for one in found)
    return found if is_chat and found else None


def read_prompts(source: Source) -> list[Prompt]:
    written = source.config.get("prompts", "{{prompt}}")
    if isinstance(written, dict) and not written.keys() & {"raw", "id"}:
        written = [{"raw": raw, "label": label} for raw, label in written.items()]
    names = Names("prompt")
    prompts: list[Prompt] = []
    for n, entry in enumerate(as_list(written), 1):
        entry = {"raw": entry} if isinstance(entry, str) else source.mapping(entry, f"prompts.{n}")
        if not isinstance(raw := entry.get("raw", entry.get("id")), str):
            raise source.error(f"prompts.{n} must be a text or a file://, alone or under `raw`")
        try:
            config = source.mapping(entry.get("config"), f"prompts.{n}.config")
            for label, text in _texts(raw, source):
                name = entry.get("label") or label or ("raw" in entry and entry.get("id"))
                prompt = Prompt(str(name or f"prompt-{len(prompts) + 1}"), source.with_env(text), config)
                if any((other.text, other.config) == (prompt.text, config) for other in prompts):
                    source.notes.add(f"prompt {n}", "it repeats another, and is left out.")
                else:
                    prompts.append(Prompt(names.take(prompt.name), prompt.text, config))
        except NoCounterpart as why:
            source.notes.add(f"prompt {n}", f"left out, since {why}.")
    return prompts


def _texts(raw: str, source: Source) -> Iterator[tuple[str | None, str]]:
    """Each with the name that its file gives it."""
    if _ELSEWHERE.match(raw):
        raise NoCounterpart("it comes from a program or a service")
    if not (is_file(raw) or _BARE_PATH.fullmatch(raw)):
        yield None, raw
        return
    if is_code(raw):
        raise NoCounterpart(f"{raw} is a program, and an import runs no code")
    for path in source.files(raw):
        if not (texts := list(_texts_in_file(path, source))):
            source.notes.add(path.name, "it holds no prompt.")
        yield from texts


def _texts_in_file(path: Path, source: Source) -> Iterator[tuple[str, str]]:
    text = source.text(path)
    if path.suffix.lower() == ".txt":
        parts = [part.strip() for part in re.split(r"^[ \t]*---[ \t]*$", text, flags=re.MULTILINE)]
    elif path.suffix.lower() == ".jsonl":
        parts = text.split("\n")
    elif path.suffix.lower() == ".csv" and "," in text:
        rows = (row.values for row in read_table(path, ["prompt"]))
        yield from ((row.get("label") or path.stem, row["prompt"].strip()) for row in rows if row["prompt"].strip())
        return
    elif path.suffix.lower() == ".csv":
        parts = [line for n, line in enumerate(text.split("\n")) if n or line.strip().lower() != "prompt"]
    elif path.suffix.lower() in (*YAML, ".json"):
        parts = [_resolved(path, text, source)]
    else:
        parts = [text]
    yield from ((path.stem, part) for part in parts if part.strip())


def _resolved(path: Path, text: str, source: Source) -> str:
    """As JSON, with the files that it names. One that is valid only once it is rendered stays as it is."""
    try:
        document = parse_json(text) if path.suffix.lower() == ".json" else as_json(parse_yaml(text, str(path)))
    except (ValueError, UserError):
        return text
    return nunjucks.dump(source.loaded(document))
