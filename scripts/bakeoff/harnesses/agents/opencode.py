"""OpenCode."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.config.model import Case
from bakeoff.config.providers import PROVIDERS
from bakeoff.harnesses.agents import codex
from bakeoff.harnesses.agents.cli import CliHarness
from bakeoff.harnesses.agents.launch import AgentReport, Cli, Launch, LaunchContext, SignIn, Spent, events, last
from bakeoff.harnesses.api.completion import count, dig
from bakeoff.sandbox.confinement import OFF
from bakeoff.sandbox.processes import Finished
from bakeoff.sandbox.programs import find_program
from bakeoff.store.records import Usage

_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
_INSTRUCTIONS = ("CLAUDE_CODE", "PROJECT_CONFIG")  # what reads CLAUDE.md and AGENTS.md
_ENDINGS = {"length": "cut_off", "content-filter": "refusal"}
# At every start it installs the library for plug-ins from npm, unless that seems to be there.
_NOTHING_TO_INSTALL = {
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": json.dumps(
        {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    ),
}
_SERVICES = {  # by its names for providers, where the preset of that name does not say
    "openai": codex.SERVICES,
    "google": ("https://generativelanguage.googleapis.com",),
    "github-copilot": ("https://api.githubcopilot.com",),
    "opencode": ("https://opencode.ai",),
}


def _services(provider: str) -> tuple[str, ...]:
    preset = PROVIDERS.get(provider)
    return _SERVICES.get(provider, (preset.base_url,) if preset and preset.base_url else ())


def _auth_file() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode" / "auth.json"


def _launch(setting: LaunchContext) -> Launch:
    lane = setting.lane
    options = {"baseURL": setting.url} if setting.url else {}
    entry: dict[str, Any] = {}
    if lane.effort:  # a variant that its config lacks is dropped in silence
        field = "effort" if lane.wire == "anthropic" else "reasoningEffort"
        entry = {"reasoning": True, "variants": {lane.effort: {field: lane.effort}}}
    if setting.key:
        name, model = "lane", lane.model
        package = (
            "anthropic" if lane.wire == "anthropic" else "openai" if lane.provider == "openai" else "openai-compatible"
        )
        provider: dict[str, Any] = {
            "npm": f"@ai-sdk/{package}",
            "options": options | {"apiKey": "{env:BAKEOFF_API_KEY}"},
        }
    else:
        name, _, model = (f"{lane.provider}/{lane.model}" if lane.provider else lane.model).partition("/")
        name, provider = "google" if name == "gemini" else name, {"options": options}
    config = {
        "share": "disabled",
        "autoupdate": False,
        "snapshot": False,
        "permission": "allow",
        "small_model": f"{name}/{model}",
        "provider": {name: provider | {"models": {model: entry}}},
    }
    return Launch(
        [
            # Without a title it asks a model for one, and leaves that out of its counts.
            *("run", "--pure", "--format", "json", "--title", "attempt", "--model", f"{name}/{model}"),
            *(["--variant", lane.effort] if lane.effort else []),
        ],
        env={
            **{
                f"OPENCODE_DISABLE_{feature}": "1"
                for feature in _OFF + (() if setting.in_repository else _INSTRUCTIONS)
            },
            **({"BAKEOFF_API_KEY": setting.key} if setting.key else {}),
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        },
        files=_NOTHING_TO_INSTALL if setting.offline else {},
        links={".local/share/opencode/auth.json": _auth_file()} if lane.prepaid else {},
        services=_services(name) if lane.prepaid else (),
    )


def _usage(tokens: Any) -> Usage | None:
    """None of its counts includes another."""
    read, written = count(dig(tokens, "cache", "read")), count(dig(tokens, "cache", "write"))
    reasoning = count(dig(tokens, "reasoning"))
    usage = Usage(
        input_tokens=count(dig(tokens, "input")) + read + written,
        output_tokens=count(dig(tokens, "output")) + reasoning,
        cache_read_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=reasoning,
    )
    return usage if usage.input_tokens or usage.output_tokens else None


def _read(done: Finished, home: Path) -> AgentReport:
    found = list(events(done.stdout))
    reason = str(dig(last(found, "step_finish"), "part", "reason"))
    error = last(found, "error").get("error") if reason != "stop" else None
    return AgentReport(
        answer=str(dig(last(found, "text"), "part", "text") or ""),
        complete=reason in ("stop", *_ENDINGS),  # it has no closing event
        error=str(dig(error, "data", "message") or dig(error, "name")) if error else None,
        status=dig(error, "data", "statusCode"),
        ending=_ENDINGS.get(reason),
        spent=[Spent(_usage(dig(event, "part", "tokens"))) for event in found if event.get("type") == "step_finish"],
        working=any(event.get("type") in ("text", "tool_use", "step_finish") for event in found),
    )


class OpenCode(CliHarness):
    """The `opencode` harness."""

    cli = Cli("opencode", "opencode-ai", _launch, _read, sign_in=SignIn(_auth_file, "opencode auth login"))

    def problems(self, cases: Sequence[Case]) -> list[str]:
        problems = super().problems(cases)
        if self.comparison.sandbox != OFF and self.lane.is_kept_offline(on_repository=False) and not find_program("rg"):
            problems.append("opencode searches files with ripgrep, and may not download it. Install `ripgrep`.")
        return problems
