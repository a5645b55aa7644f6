"""A check that has passed some answer of a case folder works. Where it dies on another, that answer is to blame."""

from msgspec.structs import replace

from bakeoff.checks.verdict import blamed_on_answer
from bakeoff.config.model import Case
from bakeoff.store.records import Verdict


class WorkingChecks:
    """The checks that are known to have passed an answer, by their folder and their place in its verdicts."""

    def __init__(self) -> None:
        self._passed: set[tuple[str, int]] = set()

    def note(self, case: Case, verdict: Verdict) -> None:
        self._passed.update((case.group, n) for n, result in enumerate(verdict.results) if result.outcome == "pass")

    def settled(self, case: Case, verdict: Verdict) -> Verdict:
        results = (
            blamed_on_answer(result, "has passed other answers")
            if result.inconclusive and (case.group, n) in self._passed
            else result
            for n, result in enumerate(verdict.results)
        )
        return replace(verdict, results=tuple(results))
