"""The `recorded` harness: answers that were made elsewhere."""

from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.lane import Lane, Spec
from bakeoff.config.model import Case, RecordedAnswer
from bakeoff.config.options import Json, option
from bakeoff.config.text import shown
from bakeoff.harnesses.base import Harness, Job
from bakeoff.store.records import Reply, Request, Usage, now


def recorded_reply(recorded: RecordedAnswer) -> Reply:
    usage = None
    if recorded.input_tokens is not None and recorded.output_tokens is not None:
        usage = Usage(input_tokens=recorded.input_tokens, output_tokens=recorded.output_tokens)
    request = Request(at=now(), on_the_wire=False, usage=usage, billed_usd=recorded.cost_usd)
    return Reply(answer=recorded.answer, requests=(request,), duration_s=recorded.duration_s)


@dataclass(frozen=True, kw_only=True)
class RecordedLane(Lane):
    """A lane whose answers come from a table, or from `bakeoff record`."""

    answers: Path | None = option(None, keyed=False, type="string")

    makes_calls = False
    billed = False
    typical_seconds = 1

    @classmethod
    def parse_options(cls, spec: Spec, project: Path, where: str) -> Spec:
        return {"answers": project / Path(spec["answers"]).expanduser()} if "answers" in spec else {}

    @property
    def answers_file(self) -> Path | None:
        return self.answers

    def shown_settings(self) -> dict[str, Json]:
        return self.settings | {"answers": self.answers and self.answers.name}


class RecordedHarness(Harness[RecordedLane]):
    """Files an answer that was made elsewhere, and calls nobody."""

    lane_class = RecordedLane

    def describe(self, case: Case) -> str:
        source = shown(self.lane.answers, self.comparison.project) if self.lane.answers else "`bakeoff record`"
        return f"no call: the answers come from {source}"

    def work(self, job: Job) -> Reply:
        assert job.cell.recorded is not None, "a cell with no recorded answer is held before it gets here"
        return recorded_reply(job.cell.recorded)
