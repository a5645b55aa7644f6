"""Anthropic's Claude Code."""

import json
import os
from pathlib import Path

from bakeoff.harnesses.agents.cli import CliHarness
from bakeoff.harnesses.agents.launch import AgentReport, Cli, Launch, LaunchContext, SignIn, Spent, events, last
from bakeoff.harnesses.api.anthropic import usage_of
from bakeoff.harnesses.api.completion import dig, label
from bakeoff.sandbox.processes import Finished

_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_HELPERS = (
    "CLAUDE_CODE_SUBAGENT_MODEL",
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS")),
)
_SERVICES = ("https://api.anthropic.com", "https://claude.ai", "https://platform.claude.com")
_ENDINGS = {"max_tokens": "cut_off", "refusal": "refusal"}


def _launch(setting: LaunchContext) -> Launch:
    lane = setting.lane
    env = {
        "CLAUDE_CONFIG_DIR": str(setting.home / ".claude"),
        "CLAUDE_CODE_MAX_RETRIES": str(lane.resends),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        **dict.fromkeys(_HELPERS, lane.model),
    }
    if setting.url:
        env["ANTHROPIC_BASE_URL"] = setting.url
    if setting.key:
        env["ANTHROPIC_AUTH_TOKEN" if lane.provider == "openrouter" else "ANTHROPIC_API_KEY"] = setting.key
    else:
        env[_TOKEN] = os.environ.get(_TOKEN, "")
    return Launch(
        [
            *("--print", "--output-format", "stream-json", "--verbose"),
            *([] if setting.in_repository else ["--safe-mode"]),
            *("--model", lane.model),
            *(["--effort", lane.effort] if lane.effort else []),
            *("--permission-mode", "acceptEdits", "--allowedTools=Bash"),
        ],
        env,
        files={".claude/settings.json": _settings(setting.home)} if setting.in_repository else {},
        services=_SERVICES if lane.prepaid else (),
    )


def _settings(home: Path) -> str:
    """It looks for instructions in every folder above its own, where an unconfined one could find the user's."""
    names = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**")
    return json.dumps({"claudeMdExcludes": [str(folder / name) for folder in home.parents for name in names]})


def _read(done: Finished, home: Path) -> AgentReport:
    found = list(events(done.stdout))
    result = last(found, "result")
    named = (label(dig(event, "message", "model")) for event in found if event.get("type") == "assistant")
    models = [model for model in dict.fromkeys(named) if model and model != "<synthetic>"]
    # The counts on the assistant events are only the opening values of their streams.
    usage = usage_of(result.get("usage") or {})
    spent = [Spent(usage, model, "claude: message.model") for model in models[:1]]
    spent += [Spent(None, model, "claude: message.model") for model in models[1:]]
    failed = bool(result.get("is_error"))  # while `subtype` still says success
    denied = sorted({str(dig(denial, "tool_name")) for denial in result.get("permission_denials") or []})
    start = next((event for event in found if event.get("subtype") == "init"), {})
    return AgentReport(
        answer="" if failed else str(result.get("result") or ""),
        complete=bool(result),
        error=str(result.get("result") or result.get("errors") or result.get("subtype")) if failed else None,
        status=401 if result.get("api_error") == "no_credential" else result.get("api_error_status"),
        ending=_ENDINGS.get(str(result.get("stop_reason"))),
        spent=spent or ([Spent(usage)] if usage else []),
        working=bool(models),
        facts={"key_source": source} if (source := label(start.get("apiKeySource"))) else {},
        notes=[f"Claude Code was denied {', '.join(denied)}. `args` can allow more tools."] if denied else [],
    )


class ClaudeCode(CliHarness):
    """The `claude-code` harness."""

    home_provider = "anthropic"
    cli = Cli(
        "claude",
        "@anthropic-ai/claude-code",
        _launch,
        _read,
        root=r"/v1$",
        sign_in=SignIn(lambda: _TOKEN, f"claude setup-token, then export {_TOKEN}=..."),
    )
