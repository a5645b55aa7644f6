"""From a promptfoo config to a bakeoff project."""

import os
from collections import Counter
from collections.abc import Sequence

from bakeoff.config.lane import Spec
from bakeoff.config.options import Json
from bakeoff.config.yaml_text import yaml_text
from bakeoff.importers.base import Imported, Importer, ImportOptions, Notes
from bakeoff.importers.models import named_judge, named_lanes
from bakeoff.importers.promptfoo import cases, nunjucks, providers
from bakeoff.importers.promptfoo.judged import PREFERENCE
from bakeoff.importers.promptfoo.source import NoCounterpart, Source, is_config
from bakeoff.importers.promptfoo.suite import Suite, read_suite
from bakeoff.importers.writing import Destination, notes_comment, refuse_keys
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
_ROUTE = ("model", "provider", "wire", "base_url", "api_key_env", "headers", "price")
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
    suite = read_suite(source, named_lanes(options))
    templates = cases.prompt_templates(suite.prompts, suite.tests)
    used = {name for prompt in suite.prompts for name in prompt.variables}
    prompt = templates[0] if len(templates) == 1 else cases.listing_of(used, suite.columns, suite.tests)
    files = cases.case_files(to.name, suite.tests, prompt, suite.tools)

    config = to.settings | _run_settings(source)
    if missing := suite.count - len(suite.tests):
        config["note"] = f"The import left out {missing:,} of promptfoo's {counted(suite.count, 'test')}."
    config |= {"lanes": suite.lanes} | _variants(suite, templates, source) | _judge(suite, source, named_judge(options))
    for key in sorted(source.config.keys() - {*_KEYS, *source.referred_to}):
        source.notes.add(key, "left out.")
    _note_other_wires(suite, source)
    refuse_keys({to.folder / name: content for name, content in files.items()})  # in the rows too
    to.write(notes_comment(source.notes.lines()) + yaml_text(config), files)

    summary = [
        f"Imported {len(suite.tests):,} of {counted(suite.count, 'test')} into {to.project / to.folder}, and "
        f"{counted(len(suite.lanes), 'lane')} with {counted(len(templates), 'prompt')} into {to.project / to.config}.",
        "Here an answer that is empty, or is cut off at max_tokens, always fails.",
    ]
    return Imported(destination=to, summary=summary, notes=source.notes.lines(), next_commands=("plan", "run"))


def _note_other_wires(suite: Suite, source: Source) -> None:
    for name, lane in suite.lanes.items():
        is_other = lane.get("wire") or lane.get("provider") in ("anthropic", "gemini", "ollama")
        if is_other and (suite.tools or "tools" in lane.get("extra_body", {})):
            source.notes.add(f"lane {name}", "assertions see its tool calls in OpenAI's chat form, not in its own.")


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


def _judge(suite: Suite, source: Source, chosen: Spec | None) -> dict[str, Json]:
    asking = [[check for check in one.checks if check.spec["kind"] in ("judge", PREFERENCE)] for one in suite.tests]
    if not any(asking):
        return {"judge": chosen} if chosen else {}
    lane = chosen or _grader([check.grader for checks in asking for check in checks], suite, source)
    if not all(asking):
        source.notes.add(
            "judge", "it also scores the tests with no model-graded assertion. `bakeoff plan` counts the calls."
        )
    compares = any(check.spec["kind"] == PREFERENCE for checks in asking for check in checks)
    return {"judge": lane} | ({"head_to_head": True} if compares else {})


def _grader(written: Sequence[Json], suite: Suite, source: Source) -> Spec:
    """A comparison has one judge, so the grader that most assertions name."""
    usual = source.mapping(source.config.get("commandLineOptions"), "commandLineOptions").get("grader")
    named = list(filter(None, (grader or usual for grader in written)))
    graders = {nunjucks.dump(grader): grader for grader in named}
    lane, cause = None, "a comparison has one judge" if named else "the config names no grader"
    for text, _ in Counter(map(nunjucks.dump, named)).most_common():
        provider = next(providers.read_providers(graders[text], source))
        try:
            lane = providers.lane_of(provider, source, {"omitDefaults": True})
            break
        except NoCounterpart as why:
            source.notes.add("judge", f"{provider.id} is left out, since {why}.")
            cause = "no grader of the config can be asked"
    if lane is None or len(graders) > 1 or not (usual or all(written)):
        lane = lane or _usual_judge(suite, source)
        source.notes.add("judge", f"{lane['model']} gives every model-graded verdict, since {cause}.")
    return lane


def _usual_judge(suite: Suite, source: Source) -> Spec:
    """promptfoo's own where there is a key for it, and else the baseline's model."""
    keys = {lane.get("api_key_env") or lane.get("provider") for lane in suite.lanes.values()}
    if "OPENAI_API_KEY" in os.environ or keys & {"openai", "OPENAI_API_KEY"}:
        provider = next(providers.read_providers(providers.DEFAULT_GRADER, source))
        return providers.lane_of(provider, source, {"omitDefaults": True})
    return {key: value for key, value in next(iter(suite.lanes.values())).items() if key in _ROUTE}


IMPORTER = Importer(
    what="a promptfoo config", recognises=is_config, run=import_config, options=("name", "models", "judge", "base_url")
)
