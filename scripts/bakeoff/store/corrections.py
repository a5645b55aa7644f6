"""Corrections to bakeoff that changed how an answer is made, but not its key.

Stored answers are kept. Each new attempt records the corrections that it was made with, so that a comparison can
tell when it mixes answers from before one with answers from after it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from bakeoff.config.claude import Claude
from bakeoff.config.lane import TOKEN_LIMITS
from bakeoff.config.model import Cell
from bakeoff.config.wording import Wording
from bakeoff.store.records import Attempt, Reply

_FACT = "corrections"
FORCED_LIMIT = 1024  # tokens, which local lanes once sent whatever the case asked for


@dataclass(frozen=True)
class Correction:
    """One such change. Its name is stored, so it never changes."""

    name: str
    change: str  # completes "Some answers were made before ..."
    affects: Callable[[Cell], bool]


def _effort_makes_it_think(cell: Cell) -> bool:
    lane = cell.lane
    if lane.wire != "anthropic" or lane.has_workspace or lane.effort in (None, "none"):
        return False
    claude, others = Claude.named(lane.model), {"temperature": lane.temperature, **lane.extra_body}
    return bool(claude and lane.effort and claude.thinking(lane.effort, lane.max_tokens, others))


def _has_tools_of_its_own(cell: Cell) -> bool:
    return not cell.lane.has_workspace and bool(cell.lane.extra_body.get("tools"))


def _is_sent_as_written(cell: Cell) -> bool:
    """On the other wires, a text with attachments after it, and a later system message, were always sent so."""
    case, lane = cell.case, cell.lane
    if lane.has_workspace or not case.form_digest:
        return False
    messages = tuple(case.messages)
    if lane.wire == "anthropic" or any(one.extras for one in messages) or any(t.extras for t in case.request.tools):
        return True
    return any(part.extras or (part.length is None) == (n == 0) for one in messages for n, part in enumerate(one.parts))


def _has_two_system_prompts(cell: Cell) -> bool:
    """An agent, and Anthropic's wire, always got the two as one."""
    case, lane = cell.case, cell.lane
    if not lane.system or lane.has_workspace or lane.wire == "anthropic":
        return False
    own = Wording.of(lane, case.filler).messages or case.messages
    return bool(own) and own[0].role == "system"


def overridden_limit(cell: Cell) -> int | None:
    """The case's token limit, where a local lane once sent its default in place of it."""
    lane = cell.lane
    if not lane.runs_model or lane.max_tokens or any(name in lane.extra_body for name in TOKEN_LIMITS):
        return None
    return next(filter(None, map(cell.case.request.settings.get, TOKEN_LIMITS)), None)


def _had_a_local_default_over_its_own(cell: Cell) -> bool:
    """A higher limit changes only the answers that were cut off, and those are made again."""
    has_seed = cell.lane.runs_model and "seed" in cell.case.request.settings and "seed" not in cell.lane.extra_body
    return has_seed or (overridden_limit(cell) or FORCED_LIMIT) < FORCED_LIMIT


CORRECTIONS: tuple[Correction, ...] = (
    Correction("anthropic_thinking", "`effort` turned on thinking at Anthropic", _effort_makes_it_think),
    Correction(
        name="repository_as_at_home",
        change="agents got a repository's own Python and instructions, and hidden tests were kept from their retries",
        affects=lambda cell: bool(cell.case.repository) and cell.lane.has_workspace,
    ),
    Correction("tool_calls_kept", "tool calls were kept beside text and sent back in a retry", _has_tools_of_its_own),
    Correction("sent_as_written", "a message kept its place, its parts and their marks", _is_sent_as_written),
    Correction(
        name="mcp_structured_content",
        change="an MCP server's structured results reached the model beside their text",
        affects=lambda cell: bool(cell.case.request.loop and cell.case.request.loop.mcp),
    ),
    Correction("one_system_message", "a lane's system prompt was joined to the case's", _has_two_system_prompts),
    Correction(
        name="network_closed",
        change="agents were kept from all of the network but their model",
        affects=lambda cell: cell.lane.is_kept_offline(on_repository=bool(cell.case.repository)),
    ),
    Correction(
        "local_settings", "a case's token limit and seed reached a local model", _had_a_local_default_over_its_own
    ),
)


def with_corrections(reply: Reply, cell: Cell) -> Reply:
    """The reply, with the names of those that affect its cell among the facts of its receipt."""
    names = [correction.name for correction in CORRECTIONS if correction.affects(cell)]
    return replace(reply, facts=reply.facts | {_FACT: " ".join(names)}) if names else reply


def made_with(facts: Mapping[str, str]) -> list[str]:
    """The names of those that a reply or a receipt records."""
    return facts.get(_FACT, "").split()


def ways_made(attempt: Attempt, cell: Cell) -> Iterator[tuple[Correction, bool]]:
    """Each correction that affects the cell, and whether the attempt was made with it."""
    recorded = made_with(attempt.reply.facts)
    return ((correction, correction.name in recorded) for correction in CORRECTIONS if correction.affects(cell))
