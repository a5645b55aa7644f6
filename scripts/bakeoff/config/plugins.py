"""Finding harnesses and kinds of check by name. The built-in ones are entry points like any other package's."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from bakeoff.errors import UserError


@dataclass(frozen=True, eq=False)
class Plugins:
    """One group of entry points. A class is imported when it is first named, since some bring heavy libraries."""

    group: str
    built_in: dict[str, str]

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *_installed(self.group)]))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self.built_in or name in _installed(self.group))

    def __getitem__(self, name: str) -> Any:
        """A built-in name cannot be taken over: stored evidence is keyed by it."""
        return _load(self, name)


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=group)}


@cache
def _load(plugins: Plugins, name: str) -> Any:
    target = plugins.built_in.get(name)
    point = EntryPoint(name, target, plugins.group) if target else _installed(plugins.group)[name]
    try:
        return point.load()
    except Exception as error:
        raise UserError(f'The plug-in "{name}" ({point.value}) cannot be loaded: {error!r}. Mend it.') from error


CHECKS = Plugins(
    "bakeoff.checks",
    {
        "equals": "bakeoff.checks.equals:Equals",
        "number": "bakeoff.checks.number:Number",
        "label": "bakeoff.checks.label:Label",
        "choice": "bakeoff.checks.choice:Choice",
        "contains": "bakeoff.checks.contains:Contains",
        "regex": "bakeoff.checks.regex_match:RegexMatch",
        "json": "bakeoff.checks.json_value:JsonValue",
        "tool_calls": "bakeoff.checks.tool_calls:ToolCalls",
        "code": "bakeoff.checks.code:Code",
        "latency": "bakeoff.checks.allowances:Latency",
        "cost": "bakeoff.checks.allowances:Cost",
        "command": "bakeoff.checks.command:Command",
        "tests": "bakeoff.checks.tests:Tests",
        "python": "bakeoff.checks.python_function:PythonFunction",
        "judge": "bakeoff.checks.judge.check:JudgeCheck",
    },
)

HARNESSES = Plugins(
    "bakeoff.harnesses",
    {
        "api": "bakeoff.harnesses.api.harness:ApiHarness",
        "local": "bakeoff.harnesses.local.harness:LocalHarness",
        "recorded": "bakeoff.harnesses.recorded:RecordedHarness",
        "command": "bakeoff.harnesses.command:CommandHarness",
        "codex": "bakeoff.harnesses.agents.codex:Codex",
        "opencode": "bakeoff.harnesses.agents.opencode:OpenCode",
        "claude-code": "bakeoff.harnesses.agents.claude_code:ClaudeCode",
        "gemini-cli": "bakeoff.harnesses.agents.gemini_cli:GeminiCli",
        "qwen-code": "bakeoff.harnesses.agents.qwen_code:QwenCode",
        "kimi": "bakeoff.harnesses.agents.kimi:Kimi",
    },
)
