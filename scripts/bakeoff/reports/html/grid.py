"""The cases and cells, as the data that the page's script shows. A field of the type Text is a number in `Texts`."""

import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

import msgspec

from bakeoff.config.model import Case
from bakeoff.config.task_text import is_conversation, is_exchange, user_instructions
from bakeoff.reports.decision_page import SOURCES
from bakeoff.reports.html.selection import leads_over, most_telling_first
from bakeoff.reports.html.texts import FileText, MessageText, Texts, script_json
from bakeoff.reports.html.turns import Turn, turns
from bakeoff.reports.lane_table import reviewers_decide
from bakeoff.scoring.code_work import code_work, touched_tests
from bakeoff.scoring.outcomes import Outcome, is_left_to_opinion
from bakeoff.scoring.places import judge_points
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.summary import Summary
from bakeoff.scoring.tallies import passed_as_delivered
from bakeoff.store.records import Attempt, CheckResult, Failure, StoredFile, Verdict
from bakeoff.store.results import CellResult, Charge, JudgeRecord, Receipt, Results
from bakeoff.store.store import Store
from bakeoff.words import seconds, usd

# How many are listed for one cell, and for all cells together. run.json has the rest.
MOST_FILES = (30, 20_000)
MOST_ERRORS = (3, 5_000)  # every run against a broken provider adds one
MOST_BYTES = 8_000_000  # of cases and cells, without their texts

Text = int | None
Facts = dict[str, str]


class Row(msgspec.Struct, array_like=True, kw_only=True):
    """Written without its field names, which would take more room than the values."""


class Fault(Row, kw_only=True):
    """A failure, as the report shows it."""

    layer: str
    detail: str
    message: Text
    next_step: int


class Try(Row, kw_only=True):
    """One attempt, as the report shows it."""

    answer: Text
    turns: list[Turn[Text]]  # where it called tools, or took several turns
    fault: Fault | None
    feedback: Text
    checks: list[tuple[str, str, Text, str]]  # name, outcome, output, figures
    files: list[tuple[Text, int, str, Text]]  # name, size, link, content
    more_files: int
    deleted: Text
    diff: tuple[str, Text] | None  # link, content
    lines_changed: int | None
    touched_tests: list[Text]  # empty, or their names as one text
    marks: list[tuple[str, bool | None, float | None, float | None, Text, Text, bool]]
    receipt: tuple[int, Facts] | None  # the number of a receipt like it, and what differs from that
    time: str
    usage: str
    log: str | None


class Judged(Row, kw_only=True):
    """The judge's verdict on a cell, as the report shows it."""

    status: str
    by: str | None
    reason: Text
    scores: list[tuple[str, int, int, Text, Text]]  # criterion, score, maximum, quote, reason
    head_to_head: tuple[str, bool, list[Text]] | None  # winner, flipped, reasons


class GridCell(Row, kw_only=True):
    """One cell of the report's grid."""

    status: str
    first_try: bool
    human: bool | None
    opinion: bool | None  # the judge's verdict, where no check gives one
    differs: bool  # it failed no check but those of agreement with another model
    accepted: bool
    uncounted_retry: bool  # production could not have made it
    fault: Fault | None
    hold: Fault | None
    evidence: str
    figures: str
    tries: list[Try]
    errors: list[Try]
    judge: Judged | None
    folder: str  # below its case's


class GridCase(Row, kw_only=True):
    """One case of the report's grid, with its cells."""

    name: str
    task_type: str
    kind: str
    critical: bool
    checked: bool
    agreement: bool  # what is expected is another model's answer
    disagree: bool
    leads: list[int]  # lane by lane: 1 where it beat the baseline, -1 where it lost
    group: str | None  # its table's case folder
    prompt: Text  # of a conversation, what the user last said or wants
    history: list[Turn[Text]] | None  # null for a plain prompt
    user: Text  # the simulated user's instructions
    tools: Text
    expected: list[Text]
    inputs: Text
    verified: Text
    source: str
    folder: str
    cells: list[GridCell]  # repeat by repeat, then lane by lane


FIELDS = {row.__name__: row.__struct_fields__ for row in (Fault, Try, Judged, GridCell, GridCase)}


def _receipt_facts(receipt: Receipt) -> Facts:
    system = receipt.system
    facts = {
        "Identity": f"{receipt.identity}: {receipt.reason}",
        "Requested model": receipt.requested_model,
        "Sent model": ", ".join(receipt.sent_models),
        "Reported model": ", ".join(receipt.reported_models) or "none",
        "Read from": receipt.model_source,
        "Inner model": receipt.inner_model,
        "Provider": receipt.provider,
        "Serving host": ", ".join(receipt.hosts),
        "Harness": f"{receipt.harness} {receipt.harness_version or ''}".strip(),
        "Effort": receipt.effort,
        "Sent effort": ", ".join(receipt.sent_efforts),
        "Confinement": receipt.confinement,
        **{name.replace("_", " ").capitalize(): value for name, value in receipt.facts.items()},
        "System": f"{system.name} ({system.os}, {system.machine})",
        "bakeoff": f"{receipt.bakeoff_version} {(receipt.bakeoff_commit or '')[:12]}".strip(),
        "Warnings": " ".join(receipt.warnings),
    }
    return {label: value for label, value in facts.items() if value}


def _usage(attempt: Attempt, charge: Charge | None) -> str:
    reply = attempt.reply
    parts = [] if reply.duration_s is None else [seconds(reply.duration_s)]
    if charge and charge.input_tokens is not None and charge.output_tokens is not None:
        parts.append(f"{charge.input_tokens:,} tokens in, {charge.output_tokens:,} out")
    if charge and charge.usd is not None:
        parts.append(f"{usd(charge.usd)} ({', '.join(SOURCES.get(s, s) for s in charge.sources)})")
    return " · ".join(parts)


def _check_figures(result: CheckResult) -> str:
    parts = [] if result.score is None else [f"score {result.score:.3g}"]
    if result.tests:
        counts = msgspec.structs.asdict(result.tests)
        parts.append("tests: " + ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items()))
    return " · ".join(parts)


class Grid:
    """`data` is for the script. Where there is no room for all cases, `left_out` counts the others."""

    def __init__(self, results: Results, summary: Summary, texts: Texts) -> None:
        comparison = results.comparison
        self._text, self._with_text = texts.add, texts.shown
        self._store = Store(comparison.evidence_folder)
        self._link = cache(lambda path: quote(Path(os.path.relpath(path, comparison.folder)).as_posix()))
        self._receipts: dict[tuple[str, ...], tuple[int, Facts]] = {}
        self._next_steps: dict[str | None, int] = {}
        self._most_files, self._most_errors = (
            min(each, in_all // len(results.cells)) for each, in_all in (MOST_FILES, MOST_ERRORS)
        )
        self._disagree = {found.case for found in summary.disagreements}
        self.scored = ScoredLanes(results)
        contenders = self.scored.contenders
        self._outcomes = {one.result.cell.path: one for lane in contenders.values() for one in lane.outcomes}
        with_policies = contenders | {name: self.scored.contender(name) for name in summary.policies}
        self.leads = leads_over(comparison.baseline, with_policies, only_reviewed=reviewers_decide(summary))
        cases = self._cases_that_fit(results)
        self.places = {name: place for place, name in enumerate(cases)}
        self.left_out = len(comparison.cases) - len(cases)
        self.data = {
            "fields": FIELDS,
            "lanes": list(summary.lanes),
            "baseline": summary.baseline,
            "repeats": summary.repeats,
            "with_text": texts.shown,
            "evidence": self._link(comparison.evidence_folder),
            "cases": list(cases.values()),
            "left_out": self.left_out,
            "receipts": [facts for _, facts in self._receipts.values()],
            "next_steps": list(self._next_steps),
        }

    def _cases_that_fit(self, results: Results) -> dict[str, msgspec.Raw]:
        comparison, room, kept = results.comparison, MOST_BYTES, {}
        size = comparison.repeats * len(comparison.lanes)
        for n in most_telling_first(results, self.leads):
            kept[n] = script_json(self._case(comparison.cases[n], results.cells[n * size : (n + 1) * size]))
            if (room := room - len(kept[n])) < 0:
                break
        return {comparison.cases[n].name: msgspec.Raw(kept[n]) for n in sorted(kept)}

    def _case(self, case: Case, cells: tuple[CellResult, ...]) -> GridCase:
        messages, instructions = tuple(case.messages), user_instructions(case)
        lazy = dict(zip((one.content for one in messages), MessageText.all_of(case.messages), strict=True))
        asked = next((lazy[one.content] for one in reversed(messages) if one.role == "user"), None)
        is_plain = not (self._with_text and (is_conversation(case) or messages[0].attachments))
        return GridCase(
            name=case.name,
            task_type=case.task_type,
            kind=case.kind,
            critical=case.critical,
            checked=bool(case.checks or case.expect_files),
            agreement=any(check.agreement for check in case.checks),
            disagree=case.name in self._disagree,
            leads=[self.leads[lane].get(case.name, 0) for lane in self.scored.contenders],
            group=None if case.row_id is None else case.group,
            prompt=self._text(instructions or asked),
            history=None if is_plain else turns(messages, lambda text: self._text(lazy.get(text, text))),
            user=self._text(instructions),
            tools=self._text(", ".join(tool.name for tool in case.request.tools) or None),
            expected=[self._text(check.expected_answer) for check in case.checks if check.expected_answer],
            inputs=self._text(", ".join(file.name for file in case.inputs) or None),
            verified=self._text(case.verified),
            source=self._link(case.folder),
            folder=case.slug,
            cells=[self._cell(self._outcomes[result.cell.path]) for result in cells],
        )

    def _cell(self, outcome: Outcome) -> GridCell:
        result, run = outcome.result, outcome.result.run
        opinion = result.judge.acceptable if passed_as_delivered(run) and is_left_to_opinion(outcome.case) else None
        verdicts = {verdict.attempt: verdict for verdict in result.check.verdicts if verdict}
        figures = [] if run.duration_s is None else [seconds(run.duration_s)]
        figures += [] if run.charge.usd is None else [usd(run.charge.usd)]
        last = result.check.verdicts[-1] if result.check.verdicts else None
        if scores := [f"{check.score:.3g}" for check in (last.results if last else ()) if check.score is not None]:
            figures.append(f"score {', '.join(scores)}")
        if run.attempts and touched_tests(run.attempts[-1], last, outcome.case):
            figures.append("⚠ changes tests")
        if (points := judge_points(result)) is not None:
            figures.append(f"judge {points:g}/{sum(score.maximum for score in result.judge.scores)}")
        return GridCell(
            status=run.status,
            first_try=run.first_try,
            human=outcome.human,
            opinion=opinion,
            differs=outcome.only_disagrees,
            accepted=outcome.accepted or (outcome.unjudged and outcome.human is None),
            uncounted_retry=outcome.attempt + 1 < len(run.attempts),
            fault=self._fault(run.failure),
            hold=self._fault(run.hold) if run.status != "error" else None,
            evidence=run.evidence,
            figures=" · ".join(figures),
            tries=[self._try(result, attempt, verdicts.get(attempt.id)) for attempt in run.attempts],
            errors=[self._try(result, attempt, None) for attempt in run.errors[::-1][: self._most_errors]],
            judge=self._judged(result.judge),
            folder=result.cell.path.removeprefix(f"{result.cell.case.slug}/"),
        )

    def _fault(self, failure: Failure | None) -> Fault | None:
        if failure is None:
            return None
        # The checks' own output says why an answer is wrong.
        message = None if (failure.layer, failure.detail) == ("model", "wrong") else self._text(failure.message)
        next_step = self._next_steps.setdefault(failure.next_step, len(self._next_steps))
        return Fault(layer=failure.layer, detail=failure.detail, message=message, next_step=next_step)

    def _file(self, file: StoredFile) -> tuple[str, Text]:
        path = self._store.path_of(file)
        return path.relative_to(self._store.folder).as_posix(), self._text(FileText(path, file.size))

    def _receipt(self, lane: str, receipt: Receipt) -> tuple[int, Facts]:
        facts = _receipt_facts(receipt)
        number, usual = self._receipts.setdefault((lane, receipt.identity, *facts), (len(self._receipts), facts))
        return number, {label: value for label, value in facts.items() if value != usual[label]}

    def _try(self, result: CellResult, attempt: Attempt, verdict: Verdict | None) -> Try:
        reply, text = attempt.reply, self._text
        receipt = next((found for found in result.receipt.attempts if found.attempt == attempt.id), None)
        files = sorted((reply.files or {}).items(), key=lambda item: item[0] not in result.cell.case.expect_files)
        results = verdict.results if verdict else ()
        listed = files[: self._most_files] if self._with_text else []
        work = code_work(attempt, verdict, result.cell.case, self._store)
        touched = work.touched_tests if work else ()
        return Try(
            answer=text(reply.answer),
            turns=turns(reply.messages, text) if self._with_text and is_exchange(reply.messages) else [],
            fault=self._fault(reply.failure),
            feedback=text(attempt.feedback),
            checks=[(c.name, c.outcome, text(c.output or None), _check_figures(c)) for c in results],
            files=[(text(name), file.size, *self._file(file)) for name, file in listed],
            more_files=len(files) - len(listed),
            deleted=text(", ".join(reply.deleted) or None),
            diff=self._file(reply.diff) if reply.diff and reply.diff.size else None,
            lines_changed=work.lines_changed if work else None,
            touched_tests=[text(", ".join(touched))] if touched else [],
            marks=[
                (
                    mark.reviewer,
                    mark.accepted,
                    mark.review_minutes,
                    mark.repair_minutes,
                    text(mark.failure_type),
                    text(mark.note or None),
                    mark.blind,
                )
                for mark in result.marks.get(attempt.id, ())
            ],
            receipt=self._receipt(result.run.lane, receipt) if receipt else None,
            time=attempt.started_at[:19],
            usage=_usage(attempt, receipt.charge if receipt else None),
            log=attempt.log,
        )

    def _judged(self, judge: JudgeRecord) -> Judged | None:
        if judge.status == "not_requested":
            return None
        text, pair = self._text, judge.head_to_head
        return Judged(
            status=judge.status,
            by=judge.judged_by,
            reason=text(judge.reason),
            scores=[(s.criterion, s.score, s.maximum, text(s.quote), text(s.reason)) for s in judge.scores],
            head_to_head=(pair.winner, pair.flipped, [text(reason) for reason in pair.reasons]) if pair else None,
        )
