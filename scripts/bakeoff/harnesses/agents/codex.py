"""OpenAI's Codex CLI."""

import json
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
    last,
    status_in,
)
from bakeoff.harnesses.api.completion import count, dig, label
from bakeoff.sandbox.processes import Finished
from bakeoff.store.records import Usage

_OFF = ("multi_agent", "plugins", "apps", "unbounded_connection_retries")
SERVICES = ("https://chatgpt.com", "https://auth.openai.com", "https://api.openai.com")
_REROUTED = re.compile(r"model rerouted: \S+ -> (\S+)")
_TRACED = re.compile(r"SSE event: (\{.*\"response\.completed\".*)")


def _auth_file() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "auth.json"


def _launch(setting: LaunchContext) -> Launch:
    lane = setting.lane
    config: dict[str, Any] = {
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "web_search": "disabled",
        **({} if setting.in_repository else {"project_doc_max_bytes": 0}),
        "allow_login_shell": False,  # a login shell would replace PATH
    }
    if lane.effort:
        config["model_reasoning_effort"] = lane.effort
    if setting.url:
        provider = {"name": "lane", "base_url": setting.url, "wire_api": "responses", "request_max_retries": 0}
        provider |= {"env_key": "BAKEOFF_API_KEY"} if setting.key else {"requires_openai_auth": True}
        provider |= {"stream_max_retries": lane.resends}
        config |= {"model_provider": "lane"} | {f"model_providers.lane.{name}": v for name, v in provider.items()}
    return Launch(
        [
            *("exec", "--json", "--skip-git-repo-check", "--model", lane.model),
            # Its own sandbox cannot start inside ours, nor where ours cannot. It then loses every command, and exits 0.
            "--dangerously-bypass-approvals-and-sandbox",
            *(word for name, v in config.items() for word in ("-c", f"{name}={json.dumps(v, ensure_ascii=False)}")),
            *(word for feature in _OFF for word in ("--disable", feature)),
        ],
        env={
            "CODEX_HOME": str(setting.home / ".codex"),
            **({"BAKEOFF_API_KEY": setting.key} if setting.key else {}),
            **({} if setting.relayed else {"RUST_LOG": "codex_api=trace"}),  # the one place that names the model
        },
        files={".codex/config.toml": ""},
        links={".codex/auth.json": _auth_file()} if lane.prepaid else {},
        services=SERVICES if lane.prepaid else (),
    )


def _usage(usage: Any) -> Usage:
    """The input includes the cache, and the output the reasoning."""
    return Usage(
        input_tokens=count(dig(usage, "input_tokens")),
        output_tokens=count(dig(usage, "output_tokens")),
        cache_read_tokens=count(dig(usage, "cached_input_tokens")),
        cache_write_tokens=count(dig(usage, "cache_write_input_tokens")),
        reasoning_tokens=count(dig(usage, "reasoning_output_tokens")),
    )


def _read(done: Finished, home: Path) -> AgentReport:
    found = list(events(done.stdout))
    items = [event.get("item") or {} for event in found if event.get("type") == "item.completed"]
    traced = events("\n".join(_TRACED.findall(done.stderr)))
    models = {dig(event, "response", "id"): label(dig(event, "response", "model")) for event in traced}
    spent = [
        Spent(_usage(dig(row, "payload", "usage")), models.get(dig(row, "payload", "response_id")), "codex: trace")
        for row in events_in(home, ".codex/sessions/*/*/*/*.jsonl")
        if row.get("type") == "token_usage_record"
    ]
    completed = last(found, "turn.completed")
    if completed and not spent:
        spent = [Spent(_usage(completed.get("usage")))]
    warnings = "\n".join(str(item.get("message")) for item in items if item.get("type") == "error")
    if rerouted := _REROUTED.search(warnings):
        spent = [Spent(part.usage, rerouted[1], "codex: model rerouted") for part in spent]
    error = dig(last(found, "turn.failed"), "error", "message")
    return AgentReport(
        answer=str(last(items, "agent_message").get("text", "")),
        complete=bool(completed),
        error=error,
        status=error and (status_in(error) or (500 if "high demand" in error else None)),
        spent=spent,
        working=any(item.get("type") != "error" for item in items),
    )


class Codex(CliHarness):
    """The `codex` harness."""

    home_provider = "openai"
    cli = Cli(
        "codex",
        "@openai/codex",
        _launch,
        _read,
        wires=("openai", "responses"),
        sign_in=SignIn(_auth_file, "codex login"),
    )
