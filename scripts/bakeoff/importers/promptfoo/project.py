"""From a promptfoo config to a bakeoff project."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bakeoff.config.lane import Spec
from bakeoff.config.options import Json
from bakeoff.importers.base import Imported, Importer, ImportOptions, Notes
from bakeoff.importers.promptfoo import cases, nunjucks, providers
from bakeoff.importers.promptfoo.cases import ImportedCase, ImportedTest
from bakeoff.importers.promptfoo.source import NoCounterpart, Source, is_config
from bakeoff.importers.promptfoo.suite import Suite, holds_key, read_suite
from bakeoff.importers.writing import TO_FILL_IN, Destination, notes_comment, yaml_text
from bakeoff.words import counted

_RUN_SECTIONS = ("evaluateOptions", "commandLineOptions")
_KEYS = (
    "description",
    "providers",
    "targets",
    "prompts",
    "tests",
    "defaultTest",
    "scenarios",
    "env",
    "$schema",
    *_RUN_SECTIONS,
)
_RUN_OPTIONS = {"repeat": ("repeats", 10_000), "maxConcurrency": ("concurrency", 256)}


def import_config(options: ImportOptions) -> Imported:
    source = Source.read(options.sources[0], Notes())
    try:
        return _import(source, options)
    except NoCounterpart as why:
        raise source.error(f"this cannot be imported, since {why}.") from None


def _import(source: Source, options: ImportOptions) -> Imported:
    name = options.name or str(source.config.get("description") or source.folder.resolve().name)
    to = Destination.free(options.into, name)
    suite = read_suite(source)
    templates = cases.prompt_templates(suite.prompts, suite.tests)
    used = {name for prompt in suite.prompts for name in prompt.variables}
    prompt = templates[0] if len(templates) == 1 else cases.listing_of(used, suite.columns, suite.tests)
    folders = cases.import_cases(to.name, suite.tests, prompt, suite.tools)

    config = to.settings | _run_settings(source) | _without_unfinished(suite, folders, to, source)
    config |= {"lanes": suite.lanes} | _variants(suite, templates, source) | _judge(suite.tests, source)
    for key in sorted(source.config.keys() - {*_KEYS, *source.referred_to}):
        source.notes.add(key, "left out.")
    files = {Path(one.name, path): content for one in folders for path, content in one.files.items()}
    text = yaml_text(config)
    for path, content in {to.config: text.encode(), **files}.items():
        if holds_key(content.decode()):
            raise source.error(f"what would become {path} holds what looks like a key. Take it out.")
    to.write(notes_comment(source.notes.lines()) + text, files)

    summary = [
        f"Imported {suite.whole:,} of {counted(suite.count, 'test')} into {to.project / to.folder}, and "
        f"{counted(len(suite.lanes), 'lane')} with {counted(len(templates), 'prompt')} into {to.project / to.config}."
    ]
    first = "" if suite.whole and TO_FILL_IN not in text else f"fill in or delete each {TO_FILL_IN}"
    return Imported(destination=to, summary=summary, notes=source.notes.lines(), first=first)


def _without_unfinished(
    suite: Suite, folders: Sequence[ImportedCase], to: Destination, source: Source
) -> dict[str, Json]:
    """To fail such tests in every lane would make the lanes look alike, so they do not run, and the report says so."""
    settings: dict[str, Json] = {}
    if unfinished := [one for one in folders if not one.finished]:
        settings["cases"] = [(to.folder / one.name).as_posix() for one in folders if one.finished]
        for one in unfinished:
            message = f"these tests lost an assertion, and do not run. case.yaml has {TO_FILL_IN} in its place."
            source.notes.add((to.folder / one.name).as_posix(), message)
    if missing := suite.count - (suite.whole or len(suite.tests)):
        settings["note"] = f"The import left out {missing:,} of promptfoo's {counted(suite.count, 'test')}."
    return {key: value for key, value in settings.items() if value}


def _variants(suite: Suite, templates: Sequence[Json], source: Source) -> dict[str, Json]:
    if len(templates) == 1:
        return {}
    variants = {}
    for prompt, template in zip(suite.prompts, templates, strict=True):
        own = {key: value for key, value in prompt.config.items() if key not in suite.settings}
        settings = providers.settings_of(own, f"prompt {prompt.name}", source)
        variants[prompt.name] = {"messages": cases.as_messages(template)} | settings
    return {"variants": variants}


def _run_settings(source: Source) -> dict[str, Json]:
    """promptfoo asks once, four calls at a time."""
    settings: dict[str, Json] = {"attempts": 1, "concurrency": 4}
    for section in _RUN_SECTIONS:
        for key, value in source.mapping(source.config.get(section), section).items():
            if key in _RUN_OPTIONS and isinstance(value, int) and value > 0:
                settings[_RUN_OPTIONS[key][0]] = min(value, _RUN_OPTIONS[key][1])
            elif key == "timeoutMs" and isinstance(value, int) and value > 0:
                settings["timeout_s"] = value / 1000
            elif key != "grader":
                source.notes.add(f"{section}.{key}", "left out.")
    return settings


def _judge(tests: Sequence[ImportedTest], source: Source) -> dict[str, Spec]:
    """A comparison has one judge, so the grader that most assertions name."""
    usual = source.mapping(source.config.get("commandLineOptions"), "commandLineOptions").get("grader")
    named = [check.grader or usual for one in tests for check in one.checks if check.spec["kind"] == "judge"]
    if not named:
        return {}
    graders = {nunjucks.dump(grader): grader for grader in named}
    grader = graders[Counter(map(nunjucks.dump, named)).most_common(1)[0][0]]
    if isinstance(grader, dict) and "text" in grader:
        grader = grader["text"]
    provider = next(providers.read_providers(grader or providers.DEFAULT_GRADER, source))
    if grader is None or len(graders) > 1:
        cause = "the config names no grader" if grader is None else "a comparison has one judge"
        source.notes.add("judge", f"{provider.id} gives every model-graded verdict, since {cause}.")
    if any(all(check.spec["kind"] != "judge" for check in one.checks) for one in tests):
        source.notes.add(
            "judge", "it also scores the tests with no model-graded assertion. `bakeoff plan` counts the calls."
        )
    try:
        lane = providers.lane_of(provider, source, {"omitDefaults": True})
    except NoCounterpart as why:
        source.notes.add("judge", f"{provider.id} is left out, since {why}.")
        lane = {"model": TO_FILL_IN, "provider": "openai"}
    return {"judge": lane}


IMPORTER = Importer(what="a promptfoo config", recognises=is_config, run=import_config, options=("name",))
