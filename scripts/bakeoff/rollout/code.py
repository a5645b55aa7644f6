"""The Python that carries out what a gateway cannot. It is tried on the stored cases before it is handed over."""

import json
import pprint
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bakeoff.checks.contains import Contains
from bakeoff.checks.json_value import JsonValue
from bakeoff.checks.regex_match import RegexMatch
from bakeoff.config.chat_form import chat_messages
from bakeoff.config.check import CheckSpec
from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Route
from bakeoff.config.options import Json
from bakeoff.config.rewrites import SLOT
from bakeoff.engine.retries import retry_message
from bakeoff.errors import UserError
from bakeoff.harnesses.api.content import messages_for
from bakeoff.installation import TEMPLATES
from bakeoff.rollout.plan import Rollout, has_own_prompt


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "rollout"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["python"] = lambda value: pprint.pformat(
        json.loads(json.dumps(value)), width=116, sort_dicts=False
    )
    environment.filters["literal"] = repr
    return environment


def _run(template: str, **values: object) -> tuple[str, dict[str, Any]]:
    """A part's text, and the names that it defines."""
    text, names = _templates().get_template(template).render(values), dict[str, Any]()
    exec(text, names)
    return text, names


def hook(plan: Rollout, fields: Mapping[str, Mapping[str, Json]], *, with_prompts: bool) -> str | None:
    """A callback for LiteLLM's proxy, if any lane needs one to get its own prompt or these fields."""
    prompts = _prompts(plan) if with_prompts else ""
    return (
        _tidy(_templates().get_template("hook.jinja").render(prompts=prompts, fields=fields))
        if prompts or fields
        else None
    )


def function(
    plan: Rollout, fields: Mapping[str, Mapping[str, Json]], gateway: str, *, old_elsewhere: bool = False
) -> str:
    """`answer`, which the application calls in place of its client. `fields` are those of each lane's request."""
    route = plan.policy if isinstance(plan.policy, Route) else None
    by_letters = route and replace(route, to={value.strip().casefold(): lane for value, lane in route.to.items()})
    is_told = any(case.feedback != "none" for case in plan.comparison.cases)
    text = (
        _templates()
        .get_template("answer.jinja")
        .render(
            plan=plan,
            fields=fields,
            gateway=gateway,
            old_elsewhere=old_elsewhere,
            route=by_letters,
            prompts=_prompts(plan),
            fault=check(plan) if plan.is_cascade else None,
            retries=plan.is_cascade and plan.retries,
            retry_message=retry_message("{wrong}" if is_told else "", has_workspace=False),
        )
    )
    return _tidy(text)


def _tidy(text: str) -> str:
    """With the imports of all its parts at the top."""
    title, *lines = text.splitlines()
    imports = sorted({line for line in lines if line.startswith(("import ", "from "))})
    body = re.sub(r"\n{4,}", "\n\n\n", "\n".join(line for line in lines if line not in imports).strip())
    return "\n".join([title, "", *imports, "", *[""] * body.startswith(("def ", "class ")), body, ""])


def _prompts(plan: Rollout) -> str:
    """The function `prompted`, if any lane has a prompt of its own."""
    prompts = {lane.name: _own_prompt(lane) for lane in plan.lanes if has_own_prompt(lane)}
    if not prompts:
        return ""
    parts = {part for prompt in prompts.values() for part in prompt}
    text, names = _run("prompted.jinja", prompts=prompts, parts=parts, slot=SLOT.pattern, fills=plan.fills_prompts)
    for lane in plan.lanes:
        for case in plan.comparison.cases:
            try:
                values = [_values(case)] if plan.fills_prompts else []
                made = names["prompted"](lane.name, chat_messages(case.messages), *values)
            except (jinja2.TemplateError, TypeError):
                made = None
            if made is None or _words(made) != _words(chat_messages(case.messages_for(lane)), _skills(lane)):
                raise UserError(
                    f"The prompt of {lane.name} cannot be carried over as it was tested on {case.name}. "
                    "Move it into your application and the cases, and run the comparison again."
                )
    return text


def _own_prompt(lane: Lane) -> dict[str, Json]:
    parts = {"system": lane.system, "wording": lane.wording, "messages": lane.messages, "after": _skills(lane)}
    parts["adapted"] = lane.settings.get("adapted")
    return {name: part for name, part in parts.items() if part}


def _skills(lane: Lane) -> list[str]:
    """What its skills put behind the user's last message."""
    empty = Case(name="", folder=Path(), messages=[Message("user", "")])
    text = messages_for(empty, Lane(name=lane.name, model=lane.model, skills=lane.skills))[0].content
    return [text.removeprefix("\n\n")] if text else []


def _values(case: Case) -> dict[str, Json]:
    return {name: json.loads(value) if name in case.typed_columns else value for name, value in case.row.items()}


def _words(messages: Sequence[Mapping[str, Any]], after: Sequence[str] = ()) -> list[list[str]]:
    """The role and the texts of each message, with `after` behind the user's last."""
    last = max(n for n, message in enumerate(messages) if message["role"] == "user")
    found = []
    for n, message in enumerate(messages):
        content = message.get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        found.append([message["role"], "\n\n".join([text, *(after if n == last else ())])])
    return found


def check(plan: Rollout) -> str | None:
    """The function `fault`, if production's checks can be written so that they catch the same stored answers."""
    cases, answers = plan.comparison.cases, (one for outcome in plan.outcomes for one in outcome.asked if one.verdict)
    kinds = {json.dumps([_rule(one) for one in case.checks if one.runs_in_production]) for case in cases}
    if len(kinds) > 1 or None in (rules := json.loads(kinds.pop())):
        return None
    text, names = _run("fault.jinja", rules=rules, kinds={rule["kind"] for rule in rules})
    try:
        agrees = all(bool(names["fault"](one.answer)) == one.is_caught for one in answers)
    except Exception:  # such as a schema that refers to a file
        return None
    return text if agrees else None


def _rule(one: CheckSpec) -> dict[str, Json] | None:
    common = {"kind": one.kind}
    if one.from_row or getattr(one, "extract", None) or getattr(one, "file", None):
        return None
    match one:
        case JsonValue(expected=None):
            return common | {"schema": one.schema, "bare": one.bare}
        case RegexMatch():
            return common | {"pattern": "(?i)" * one.ignore_case + one.pattern, "absent": one.absent}
        case Contains(loose=False | None, ignore_case=False):
            return common | {"texts": list(one.accepted), "absent": one.absent}
    return None
