"""Logs of requests for tests, and what an import makes of them."""

import json
from dataclasses import dataclass

import yaml

from bakeoff.config.loading import load_comparison
from bakeoff.importers.base import ImportOptions
from bakeoff.importers.formats import run_import


def user(text):
    return {"role": "user", "content": text}


def system(text):
    return {"role": "system", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def calls(name, **arguments):
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def logged(messages, reply, *, around=None, **request):
    """A line of a plain log. Text stands for a user's message, or for the reply."""
    messages = [user(messages)] if isinstance(messages, str) else messages
    response = {"choices": [{"message": says(reply) if isinstance(reply, str) else reply}]}
    return {"request": {"model": "gpt-4o", "messages": messages, **request}, "response": response, **(around or {})}


def used(line, prompt, output, cached=None, **more):
    """The line with token counts in OpenAI's form."""
    details = {} if cached is None else {"prompt_tokens_details": {"cached_tokens": cached}}
    line["response"]["usage"] = {"prompt_tokens": prompt, "completion_tokens": output, **details, **more}
    return line


def requests_of(messages, **request):
    """A line for each reply of a conversation."""
    return [logged(messages[:n], reply, **request) for n, reply in enumerate(messages) if reply["role"] == "assistant"]


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@dataclass
class Import:
    """A project that was imported. `said` is all that the user was told."""

    folder: object
    said: str

    @property
    def config(self):
        return yaml.safe_load((self.folder / "config/config.yaml").read_text())

    def change_lane(self, name, **settings):
        """None removes a setting."""
        config = self.config
        changed = config["lanes"][name] | settings
        config["lanes"][name] = {key: value for key, value in changed.items() if value is not None}
        (self.folder / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    @property
    def cases(self):
        return load_comparison(self.folder).cases

    @property
    def rows_by_folder(self):
        return {path.parent.name: path.read_text().count("\n") for path in self.folder.rglob("rows.jsonl")}

    @property
    def group_sizes(self):
        units = [case.sampling_unit for case in self.cases]
        return sorted(map(units.count, set(units)))


def import_files(into, *paths, **options):
    options = {"candidate": ("cheap",), "base_url": "http://127.0.0.1:9/v1"} | options
    done = run_import(ImportOptions(sources=paths, into=into, **options))
    return Import(into, "\n".join([*done.summary, *done.notes, done.first]))


def import_records(folder, records, **options):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "log.jsonl").write_text(as_lines(records))
    return import_files(folder / "support", folder / "log.jsonl", **options)
