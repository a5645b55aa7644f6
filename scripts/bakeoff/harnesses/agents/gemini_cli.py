"""Google's Gemini CLI."""

import json
from pathlib import Path
from typing import Any

from bakeoff.harnesses.agents.cli import CliHarness
from bakeoff.harnesses.agents.launch import AgentReport, Cli, Launch, LaunchContext, Spent, events, last, status_in
from bakeoff.harnesses.api.completion import count, dig, label
from bakeoff.sandbox.processes import Finished
from bakeoff.store.records import Usage

_STATUSES = {status % 256: status for status in (400, 401, 402, 403, 404, 429, 500, 502, 503, 504)}  # as exit codes


def _launch(setting: LaunchContext) -> Launch:
    lane = setting.lane
    settings: dict[str, Any] = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": lane.resends + 1},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "model": {"disableLoopDetection": True},  # it asks another model
    }
    if setting.offline:
        settings["tools"] = {"exclude": ["google_web_search", "web_fetch"]}
    if lane.effort:
        thinking = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": lane.effort.upper()}}}
        # It may send the model under another name, and an override holds only for the name that is sent.
        names = (lane.model, *lane.accept_models)
        settings["modelConfigs"] = {
            "customOverrides": [{"match": {"model": n}, "modelConfig": thinking} for n in names]
        }
    return Launch(
        ["--model", lane.model, "--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust"],
        env={
            "GEMINI_CLI_HOME": str(setting.home),
            "GEMINI_API_KEY": setting.key or "",
            "GOOGLE_GEMINI_BASE_URL": setting.url or "",
        },
        files={".gemini/settings.json": json.dumps(settings)},
    )


def _usage(stats: Any) -> Usage:
    """Its output count leaves out thinking, which the total has."""
    prompt, shown = count(dig(stats, "input_tokens")), count(dig(stats, "output_tokens"))
    output = max(shown, count(dig(stats, "total_tokens")) - prompt)
    cached = count(dig(stats, "cached"))
    return Usage(input_tokens=prompt, output_tokens=output, cache_read_tokens=cached, reasoning_tokens=output - shown)


def _read(done: Finished, home: Path) -> AgentReport:
    found = list(events(done.stdout))
    pieces: list[str] = []
    for event in found:
        if event.get("type") == "tool_result":
            pieces.clear()
        elif event.get("type") == "message" and event.get("role") == "assistant":
            pieces.append(str(event.get("content", "")))
    result = last(found, "result")
    error = str(dig(result, "error", "message")) if result and result.get("status") != "success" else None
    by_model = (dig(result, "stats", "models") or {}).items()
    return AgentReport(
        answer="".join(pieces),
        complete=bool(result),
        error=error,
        status=(_STATUSES.get(done.code or 0) or status_in(error)) if error else None,
        # A failed run lists the requested name too, with no tokens.
        spent=[Spent(_usage(s), label(name), "gemini: stats.models") for name, s in by_model if dig(s, "total_tokens")],
        working=bool(pieces or last(found, "tool_use")),
    )


class GeminiCli(CliHarness):
    """The `gemini-cli` harness."""

    home_provider = "gemini"
    cli = Cli("gemini", "@google/gemini-cli", _launch, _read, root=r"/v1(beta)?(/openai)?$", wires=("openai",))
