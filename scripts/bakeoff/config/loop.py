"""Parsing the keys of a case that let an attempt go on for several turns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config.check import CheckSpec
from bakeoff.config.digests import file_digest
from bakeoff.config.inputs import files_under
from bakeoff.config.lane import Lane
from bakeoff.config.model import Loop
from bakeoff.config.options import Json
from bakeoff.config.templates import Filler
from bakeoff.errors import UserError

_KEYS = ("tool_results", "mcp", "turns", "user")
_NOT_FOR_THE_SERVER = ("case.yaml", "prompt.md", "rubric.md", "README.md", "inputs")


@dataclass(frozen=True)
class LoopTemplate:
    """A case's loop, with a table's placeholders still in it."""

    written: dict[str, Json]
    fixed: dict[str, Any]  # the fields that are the same for every row

    @classmethod
    def read(
        cls, spec: dict[str, Any], checks: Sequence[CheckSpec], user: Lane | None, folder: Path, where: str
    ) -> "LoopTemplate | None":
        if not (written := {key: spec[key] for key in _KEYS if key in spec}):
            if "max_turns" in spec:
                raise UserError(
                    f"{where}: max_turns needs one of {', '.join(_KEYS)}. Without, the first reply ends it."
                )
            return None
        if "turns" in spec and "user" in spec:
            raise UserError(f"{where}: give turns or user, not both")
        fixed: dict[str, Any] = {"max_turns": spec["max_turns"]} if "max_turns" in spec else {}
        if "user" in spec:
            if user is None:
                raise UserError(f"{where}: user: a model plays the user. Add `user:` to the config, written as a lane.")
            fixed["user_lane"] = user.id
        if url := mcp_address(spec.get("mcp", ())):
            if "@" in url.split("/")[2] or len(spec.get("mcp_pass_env", ())) > 1:
                raise UserError(f"{where}: mcp: to sign in, name one variable in mcp_pass_env, which holds the token.")
            fixed["mcp_pass_env"] = tuple(spec.get("mcp_pass_env", ()))
        elif "mcp" in spec:
            fixed |= {
                "server_files": _server_files(spec, checks, folder, where),
                "mcp_network": spec.get("mcp_network", False),
                "mcp_pass_env": tuple(spec.get("mcp_pass_env", ())),
            }
        return cls(written, fixed)

    def filled(self, filler: Filler | None, where: str) -> Loop:
        def value(key: str, *, data: bool = False) -> Json:
            written = self.written.get(key)
            return (filler.data(written) if data else filler.texts(written)) if filler else written

        results, turns = value("tool_results", data=True) or {}, value("turns", data=True) or []
        turns = [turns] if isinstance(turns, str) else turns
        if not isinstance(results, dict):
            raise UserError(f"{where}: tool_results must be a mapping from each tool's name to its result")
        if not isinstance(turns, list) or not all(isinstance(turn, str) and turn.strip() for turn in turns):
            raise UserError(f"{where}: turns must be a list of texts: what the user says next")
        if (user := value("user")) is not None and not user.strip():
            raise UserError(f"{where}: user is empty. Say what the user wants.")
        loop = Loop(
            tool_results={name: _as_text(result) for name, result in results.items()},
            mcp=tuple(value("mcp") or ()),
            server_row=dict(filler.values) if filler and "server_files" in self.fixed else {},
            turns=tuple(turns),
            user=user,
            **self.fixed,
        )
        if len(loop.turns) >= loop.max_turns:
            raise UserError(
                f"{where}: no model could answer {len(loop.turns):,} further turns within max_turns, "
                f"which is {loop.max_turns:,}. Raise it."
            )
        return loop


def mcp_address(words: Sequence[str]) -> str | None:
    """The address that `mcp` gives in place of a command."""
    return words[0] if len(words) == 1 and words[0].startswith(("http://", "https://")) else None


def _as_text(result: Json) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def _server_files(spec: dict[str, Any], checks: Sequence[CheckSpec], folder: Path, where: str) -> dict[str, str]:
    """The case folder is part of the assignment, except for what is known to serve only the checks."""

    def named(words: Sequence[str]) -> set[Path]:
        return {Path(word.replace("{case}", str(folder))) for word in words if word.startswith(("{case}/", "/"))}

    own = {path for path in named(spec["mcp"]) if path.is_file()}
    others = {folder / name for name in (*_NOT_FOR_THE_SERVER, *(one["path"] for one in spec.get("fixtures", ())))}
    others |= {folder / spec.get("table", "case.yaml"), *(path for check in checks for path in named(check.command))}
    found = {path for path in files_under(folder, where) if path.is_file() and others.isdisjoint((path, *path.parents))}
    return {
        (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix(): file_digest(path)
        for path in sorted(found | own)
    }
