"""The `recorded` harness: answers that were made elsewhere."""

from collections.abc import Sequence

from bakeoff.comparison.model import Case, Comparison, Lane, RecordedAnswer
from bakeoff.comparison.text import shown
from bakeoff.evidence.records import Reply, Request, Usage, now
from bakeoff.workers.base import Job


def recorded_reply(recorded: RecordedAnswer) -> Reply:
    usage = None
    if recorded.input_tokens is not None and recorded.output_tokens is not None:
        usage = Usage(input_tokens=recorded.input_tokens, output_tokens=recorded.output_tokens)
    request = Request(at=now(), on_the_wire=False, usage=usage, billed_usd=recorded.cost_usd)
    return Reply(answer=recorded.answer, requests=(request,), duration_s=recorded.duration_s)


class RecordedWorker:
    def __init__(self, lane: Lane, comparison: Comparison) -> None:
        self._source = shown(lane.answers, comparison.project) if lane.answers else "`bakeoff record`"

    def problems(self, cases: Sequence[Case]) -> list[str]:
        return []

    def describe(self, case: Case) -> str:
        return f"no call: the answers come from {self._source}"

    def start(self) -> None:
        pass

    def work(self, job: Job) -> Reply:
        assert job.cell.recorded is not None, "a cell with no recorded answer is held before it gets here"
        return recorded_reply(job.cell.recorded)

    def stop(self) -> None:
        pass
