"""Settings that a lane's wire cannot send, or that its model is known to refuse."""

from collections.abc import Iterator

from bakeoff.config.conversation import Message
from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Lane
from bakeoff.config.model import CaseRequest, Comparison
from bakeoff.config.providers import PROVIDERS, preset_name, preset_of
from bakeoff.harnesses.api.anthropic import why_no_thinking
from bakeoff.harnesses.api.content import media_type
from bakeoff.harnesses.api.openai import schema_in_words
from bakeoff.harnesses.api.refusals import refusals
from bakeoff.harnesses.api.settings import Settings
from bakeoff.harnesses.api.wires import WIRES, laid_over
from bakeoff.store.pricing import CHARACTERS_PER_TOKEN
from bakeoff.store.results import Fault

_OLLAMA_CONTEXT = 4096  # tokens, by default, with less than 24 GiB of video memory
_NO_SCHEMAS = (
    "its provider holds a reply to no schema. It is asked for JSON, with the schema at the end of the system prompt, "
    "and production would have to do the same."
)


def setting_faults(lane: Lane, comparison: Comparison) -> Iterator[Fault]:
    """Each once, however many cases share it."""
    answers_cases = any(lane is one for one in comparison.lanes)
    requests = [case.request for case in comparison.cases] if answers_cases else [CaseRequest()]
    wire, unsent, refused, notes = WIRES[lane.wire], set[str](), dict[str, None](), set[str | None]()
    for request in {repr(request): request for request in requests}.values():
        settings = Settings.of(request, lane)
        unsent.update(wire.unsent(lane, settings))
        body = laid_over(wire.body(lane, [Message("user", "")], settings), dict(lane.extra_body))
        refused |= dict.fromkeys(refusals(lane, body))
        notes.add(why_no_thinking(lane, settings) if lane.wire == "anthropic" else None)
        notes.add(_NO_SCHEMAS if lane.wire == "openai" and schema_in_words(lane, settings) else None)
    if unsent:
        yield "warning", f"the {lane.wire} wire has no field for {', '.join(sorted(unsent))}, so it is sent without."
    yield from (("warning", note) for note in sorted(filter(None, notes)))
    if lane.billed:
        maker = PROVIDERS.get(preset_name(lab_of(lane.model) or ""))
        is_certain = maker is not None and maker.is_at(lane.base_url)
        doubt = "" if is_certain else " Another host may refuse it too, or drop it silently."
        for refusal in refused:
            yield "error" if is_certain else "warning", f"{lane.model} refuses {refusal}.{doubt}"
    if answers_cases and preset_of(lane) is PROVIDERS["ollama"]:
        yield from _long_for_ollama(lane, comparison)


def _long_for_ollama(lane: Lane, comparison: Comparison) -> Iterator[Fault]:
    for case in comparison.cases:
        size = len(case.prompt) + sum(file.path.stat().st_size for file in case.inputs if not media_type(file))
        if (tokens := (size + len(lane.system or "")) // CHARACTERS_PER_TOKEN) > _OLLAMA_CONTEXT:
            yield (
                "warning",
                f"{case.name} has about {tokens:,} tokens. Ollama silently cuts a prompt to its context, which may be "
                f"{_OLLAMA_CONTEXT:,}. Check it with `ollama ps`, and raise it with OLLAMA_CONTEXT_LENGTH.",
            )
            return
