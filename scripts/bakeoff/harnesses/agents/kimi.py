"""Moonshot's Kimi Code."""

import os
import re
from pathlib import Path
from typing import Any

from bakeoff.harnesses.agents.cli import CliHarness
from bakeoff.harnesses.agents.launch import (
    AgentReport,
    Cli,
    Launch,
    LaunchContext,
    SignIn,
    Spent,
    events,
    events_in,
    status_in,
)
from bakeoff.harnesses.api.completion import count, dig
from bakeoff.sandbox.processes import Finished
from bakeoff.store.records import Usage

_LONGEST_ARGUMENT = 100_000  # bytes; Linux allows 128 KiB
_ERROR = re.compile(r"^error: (.*)", re.MULTILINE)
_SERVICES = tuple(f"https://{part}.kimi.{ending}" for part in ("api", "auth") for ending in ("com", "ai"))
_WEB_TOOLS = re.compile(r"^\[services\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)  # they use the model's host
_PROVIDER = re.compile(r"""^\s*base_url\s*=\s*["'](https?://[^"']+)""", re.MULTILINE)


def _users_folder() -> Path:
    return Path(os.environ.get("KIMI_CODE_HOME") or Path.home() / ".kimi-code")


def _launch(setting: LaunchContext) -> Launch:
    lane, prompt = setting.lane, setting.prompt
    env = {
        "KIMI_CODE_HOME": str(setting.home / ".kimi-code"),
        "KIMI_DISABLE_TELEMETRY": "1",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
        "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP": str(lane.resends + 1),
        **({"KIMI_MODEL_THINKING_EFFORT": lane.effort} if lane.effort else {}),
    }
    files, links, words = {}, {}, ["--output-format", "stream-json"]
    services: list[str] = []
    if len(prompt.encode()) > _LONGEST_ARGUMENT or "\0" in prompt:
        files["task.md"], prompt = prompt, f"Your task is in {setting.home / 'task.md'}. Read all of it, then do it."
    if setting.key:
        env |= {
            "KIMI_MODEL_NAME": lane.model,
            "KIMI_MODEL_API_KEY": setting.key,
            "KIMI_MODEL_BASE_URL": setting.url or "",
            "KIMI_MODEL_PROVIDER_TYPE": "kimi",  # the type openai drops the effort
        }
    else:
        words += ["--model", lane.model]
        links[".kimi-code/credentials"] = _users_folder() / "credentials"  # tokens are replaced by renaming
        services += _SERVICES
        if (config := _users_folder() / "config.toml").is_file():
            text = config.read_text(encoding="utf-8")
            files[".kimi-code/config.toml"] = text = _WEB_TOOLS.sub("", text) if setting.offline else text
            services += _PROVIDER.findall(text)
    return Launch([*words, f"--prompt={prompt}"], env, files, links, prompt_on_stdin=False, services=services)


def _usage(usage: Any) -> Usage:
    """Its three input counts do not overlap."""
    read, written = count(dig(usage, "inputCacheRead")), count(dig(usage, "inputCacheCreation"))
    return Usage(
        input_tokens=count(dig(usage, "inputOther")) + read + written,
        output_tokens=count(dig(usage, "output")),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def _read(done: Finished, home: Path) -> AgentReport:
    found = list(events(done.stdout))
    said = [event for event in found if event.get("role") == "assistant"]
    rows = events_in(home, ".kimi-code/sessions/*/*/agents/*/wire.jsonl")
    error = failed[1] if not done.ok and (failed := _ERROR.search(done.stderr)) else None
    resent = next((event["status_code"] for event in reversed(found) if "status_code" in event), None)
    return AgentReport(
        answer=str(said[-1].get("content") or "") if said else "",
        complete=bool(said),
        error=error,
        status=(status_in(error) or resent) if error else None,
        spent=[Spent(_usage(row.get("usage"))) for row in rows if row.get("type") == "usage.record"],
        working=bool(said),
    )


class Kimi(CliHarness):
    """The `kimi` harness."""

    cli = Cli(
        "kimi",
        "@moonshot-ai/kimi-code",
        _launch,
        _read,
        wires=("openai",),
        sign_in=SignIn(lambda: _users_folder() / "credentials", "kimi login"),
    )
