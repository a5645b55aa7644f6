"""The prompts, lanes and tests of a promptfoo config, as far as they can be carried over together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bakeoff.config.chat_form import tools_from_chat
from bakeoff.config.lane import Spec
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.importers.names import Names
from bakeoff.importers.promptfoo import cases, nunjucks, providers
from bakeoff.importers.promptfoo.assertions import checks_of
from bakeoff.importers.promptfoo.cases import ImportedTest
from bakeoff.importers.promptfoo.prompts import Prompt, read_prompts
from bakeoff.importers.promptfoo.source import NoCounterpart, Source
from bakeoff.importers.promptfoo.tests import Test, default_test, read_tests
from bakeoff.importers.writing import holds_key

_TEST_OPTIONS = (
    *("prefix", "suffix", "provider", "transform", "postprocess", "rubricPrompt", "factuality", "runSerially"),
    *("disableVarExpansion", "disableDefaultAsserts", "disableConversationVar", "storeOutputAs"),
)


@dataclass(frozen=True)
class Suite:
    """What will be written."""

    prompts: list[Prompt]
    lanes: dict[str, Spec]
    tests: list[ImportedTest]
    count: int  # of promptfoo's tests, also those that are left out
    columns: dict[str, str]  # by variable
    settings: dict[str, Json]  # those that defaultTest lays over every provider's and prompt's
    tools: dict[str, Json]  # as keys of a case


def read_suite(source: Source, added: Mapping[str, Spec]) -> Suite:
    """`added` are further lanes, which the user has named."""
    default, prompts = default_test(source), read_prompts(source)
    used = {name for prompt in prompts for name in prompt.variables}
    tests = read_tests(source, default, used)
    given = {name for test in tests for name in test.variables}
    for name in sorted(used - given - {"_conversation", "env"}) if given else ():
        source.notes.add("prompts", f"no test has the variable `{name}`{suggestion(name, given)}, so it is empty.")
    if not (prompts := [prompt for prompt in prompts if _usable(prompt, tests, source)]):
        raise _nothing_left("prompt", source)
    settings = {key: value for key, value in default["options"].items() if providers.is_setting(key)}
    lanes = providers.import_lanes(source, (prompts[0].config if len(prompts) == 1 else {}) | settings)
    if not (lanes or added):
        raise _nothing_left("provider", source, "Name the models to compare with --models")
    _add_lanes(lanes, added)
    parsed = _is_parsed(lanes, prompts, source)
    rows, columns = cases.rows_of(tests)
    each = (_imported(*pair, prompts, settings, source, parsed=parsed) for pair in zip(tests, rows, strict=True))
    if not (imported := list(filter(None, each))):
        raise _nothing_left("test", source)
    return Suite(prompts, lanes, imported, len(tests), columns, settings, _shared_tools(lanes))


def _add_lanes(lanes: dict[str, Spec], added: Mapping[str, Spec]) -> None:
    """Each is offered the baseline's tools, and held to its form of answer."""
    first, names = next(iter(lanes.values()), {}), Names("lane")
    shared = {key: first[key] for key in ("response_format",) if key in first}
    tools = {key: value for key, value in first.get("extra_body", {}).items() if key in ("tools", "tool_choice")}
    for name in lanes:
        names.take(name)
    for name, lane in added.items():
        lanes[names.take(name)] = lane | shared | ({"extra_body": dict(tools)} if tools else {})


def _nothing_left(what: str, source: Source, cure: str = "Change that in the config") -> UserError:
    lines = "\n- ".join([f"no {what} can be carried over.", *source.notes.lines()])
    return source.error(f"{lines}\nNothing was written. {cure}, and import it again.")


def _sent(prompt: Prompt, test: Test) -> Json:
    return prompt.filled(test.variables, str(test.options.get("prefix", "")), str(test.options.get("suffix", "")))


def _usable(prompt: Prompt, tests: Sequence[Test], source: Source) -> bool:
    """One that can be filled in for no test is itself at fault."""
    first_fault = None
    for test in (test for test in tests if not test.lost):
        try:
            return bool(_sent(prompt, test))
        except NoCounterpart as fault:
            first_fault = first_fault or fault
    if first_fault:
        source.notes.add(f"prompt {prompt.name}", f"left out, since {first_fault}.")
    return not first_fault


def _imported(
    test: Test,
    row: dict[str, Json],
    prompts: Sequence[Prompt],
    everywhere: Mapping[str, Json],
    source: Source,
    *,
    parsed: bool,
) -> ImportedTest | None:
    """None for a test that cannot be asked and checked as it was."""
    own = [key for key, value in test.options.items() if key not in _TEST_OPTIONS and everywhere.get(key) != value]
    try:
        for why in (*test.lost, *(f"its option `{key}` has no counterpart" for key in own)):
            raise NoCounterpart(why)
        sent = [_sent(prompt, test) for prompt in prompts]
        if holds_key(nunjucks.dump(test.variables)):
            raise NoCounterpart("it holds what looks like a key")
        checks = checks_of(test, source, parsed=parsed)
    except NoCounterpart as why:
        source.notes.add(test.place, f"left out, since {why}.")
        return None
    if any("[object Object]" in str(one) for one in sent):
        source.notes.add(
            test.place, 'a variable is sent as "[object Object]", as promptfoo does. Add `| tojson` to it.'
        )
    if not checks:
        source.notes.add(test.place, "there is no assertion, so the answer is not checked.")
    return ImportedTest(test, sent, checks, row)


def _shared_tools(lanes: Mapping[str, Spec]) -> dict[str, Json]:
    """Moves the tools that all lanes offer to the cases, where checks see them and any wire can send them."""
    bodies = [lane.get("extra_body", {}) for lane in lanes.values()]
    offers = [{key: body[key] for key in ("tools", "tool_choice") if key in body} for body in bodies]
    if not offers or "tools" not in offers[0] or any(offer != offers[0] for offer in offers):
        return {}
    try:
        tools_from_chat(offers[0]["tools"])
    except ValueError:
        return {}
    for lane, body in zip(lanes.values(), bodies, strict=True):
        lane["extra_body"] = {key: value for key, value in body.items() if key not in offers[0]}
        if not lane["extra_body"]:
            del lane["extra_body"]
    return offers[0]


def _is_parsed(lanes: Mapping[str, Spec], prompts: Sequence[Prompt], source: Source) -> bool:
    formats = [
        source.loaded(prompt.config.get("response_format")) or lane.get("response_format")
        for lane in lanes.values()
        for prompt in prompts
    ]
    with_schema = [isinstance(one, dict) and one.get("type") == "json_schema" for one in formats]
    if any(with_schema) and not all(with_schema):
        source.notes.add("response_format", "scripts get every lane's answer as text, also where it has a JSON Schema.")
    return bool(formats) and all(with_schema)
