"""Cases that ask the same thing. However often a question is pasted, it is one draw from the work."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.wording import filled_wording
from bakeoff.errors import UserError


def with_duplicates_joined(cases: Sequence[Case], lanes: Sequence[Lane]) -> tuple[Case, ...]:
    """Sampling units that ask the same take the first of their names, so that no other unit is renamed.

    Requests that were drawn at random from a log stay apart: there, a repeat shows how often production is asked that.
    """
    asked = defaultdict(set)
    for case in cases:
        asked[case.sampling_unit].add(case.name if case.from_traffic else assignment_of(case, lanes))
    firsts: dict[frozenset[str], str] = {}
    joined = {unit: firsts.setdefault(frozenset(asked[unit]), unit) for unit in sorted(asked)}
    return tuple(
        case if (unit := joined[case.sampling_unit]) == case.sampling_unit else replace(case, repeats_unit=unit)
        for case in cases
    )


def assignment_of(case: Case, lanes: Sequence[Lane]) -> str:
    """A digest of what the lanes are asked, in which spacing and the names of files do not count."""
    if not any(lane.makes_calls for lane in lanes) and not case.templates.names(case.templates.sent):
        return case.name  # the answers were made elsewhere, and the prompt only stands in for their questions
    messages = [[role, " ".join(text.split()), *more] for role, text, *more in _keys(case)]
    repository = case.repository and [case.repository.commit, case.repository.setup]
    wordings = []
    with suppress(UserError):  # lint names it
        wordings = [filled_wording(lane, case.filler) for lane in lanes]
    request = msgspec.to_builtins(case.request)
    return digest([messages, request, [file.digest for file in case.inputs], repository, wordings])


def _keys(case: Case) -> list[list[str]]:
    return [message.for_key() for message in case.messages]
