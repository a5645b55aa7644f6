"""Alibaba's Qwen Code."""

import json
from pathlib import Path

from bakeoff.harnesses.agents.cli import CliHarness
from bakeoff.harnesses.agents.launch import (
    AgentReport,
    Cli,
    Launch,
    LaunchContext,
    Spent,
    events,
    events_in,
    last,
    status_in,
)
from bakeoff.harnesses.api.completion import count, dig, label
from bakeoff.sandbox.processes import Finished
from bakeoff.store.records import Usage


def _launch(setting: LaunchContext) -> Launch:
    lane = setting.lane
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "model": {"reasoningEffort": lane.effort} if lane.effort else {},
    }
    return Launch(
        ["--auth-type", "openai", "--model", lane.model, "--output-format", "stream-json", "--approval-mode", "yolo"],
        env={
            "QWEN_HOME": str(setting.home / ".qwen"),
            "OPENAI_API_KEY": setting.key or "",
            "OPENAI_BASE_URL": setting.url or "",
        },
        files={".qwen/settings.json": json.dumps(settings)},
    )


def _read(done: Finished, home: Path) -> AgentReport:
    found = list(events(done.stdout))
    result = last(found, "result")
    # Every model name on stdout only repeats the request.
    rows = (dig(row, "systemPayload", "uiEvent") for row in events_in(home, ".qwen/projects/*/chats/*.jsonl"))
    spent = [
        Spent(
            Usage(
                input_tokens=count(row.get("input_token_count")),
                output_tokens=count(row.get("output_token_count")),
                cache_read_tokens=count(row.get("cached_content_token_count")),
                reasoning_tokens=count(row.get("thoughts_token_count")),
            ),
            label(row.get("model")),
            "qwen: api_response",
        )
        for row in rows
        if dig(row, "event.name") == "qwen-code.api_response"
    ]
    if not spent and (prompt := count(dig(result, "usage", "input_tokens"))):
        output, cached = (count(dig(result, "usage", name)) for name in ("output_tokens", "cache_read_input_tokens"))
        spent = [Spent(Usage(input_tokens=prompt, output_tokens=output, cache_read_tokens=cached))]
    error = str(dig(result, "error", "message") or result.get("subtype")) if result.get("is_error") else None
    return AgentReport(
        answer="" if error else str(result.get("result") or ""),
        complete=bool(result),
        error=error,
        status=status_in(error) if error else None,
        spent=spent,
        working=bool(spent or last(found, "user")),
    )


class QwenCode(CliHarness):
    """The `qwen-code` harness."""

    cli = Cli("qwen", "@qwen-code/qwen-code", _launch, _read, wires=("openai",))
