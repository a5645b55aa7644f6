"""The cases and cells, as the data that the page's script shows. A field of the type Text is a number in `Texts`."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote
from zlib import crc32

import msgspec

from bakeoff.config.model import Case
from bakeoff.config.task_text import is_conversation, is_exchange, user_instructions
from bakeoff.config.turns import Turn, turns
from bakeoff.decision.choice import Choice
from bakeoff.decision.summary import Summary
from bakeoff.reports.html.texts import FileText, MessageText, Texts, script_json
from bakeoff.scoring.code_work import code_work, touched_tests
from bakeoff.scoring.measures import check_scores
from bakeoff.scoring.outcomes import LEFT, Outcome
from bakeoff.scoring.pairing import is_good
from bakeoff.store.records import Attempt, CheckResult, Failure, StoredFile, Verdict
from bakeoff.store.results import CellResult, Charge, JudgeRecord, Receipt
from bakeoff.store.store import Store
from bakeoff.words import seconds, usd

# How many are listed for one cell, and for all cells together. run.json has the rest.
MOST_FILES = (30, 20_000)
MOST_ERRORS = (3, 5_000)  # every run against a broken provider adds one
MOST_BYTES = 8_000_000  # of cases and cells, without their texts

_SOURCES = {"bill": "billed", "price": "your price", "genai-prices": "list price"}
_PLAIN_FACTS = (
    "Identity",
    "Requested model",
    "Reported model",
    "Provider",
    "Harness",
    "Effort",
    "Confinement",
    "bakeoff",
)

Badge = tuple[str, str, str]  # a tone, a sign and words: colour alone never carries the outcome
Text = int | None
Facts = dict[str, str]


class Row(msgspec.Struct, array_like=True, kw_only=True):
    """Written without its field names, which would take more room than the values."""


class Fault(Row, kw_only=True):
    """A failure, as the report shows it."""

    kind: Literal["failure", "error", "left"]  # the model's own; not its own; or not needed by the search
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
    wrong_arguments: Text  # the dotted names of those of its calls that differ, one to a line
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
    badge: int
    overruled: bool  # on review
    rescued: bool  # a retry passed
    delivered: int  # which of its tries
    variant: int | None  # the same for the cells of a case whose answers are the same, files and all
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
        parts.append(f"{usd(charge.usd)} ({', '.join(_SOURCES.get(s, s) for s in charge.sources)})")
    return " · ".join(parts)


def _check_figures(result: CheckResult) -> str:
    parts = [] if result.score is None else [f"score {result.score:.3g}"]
    if result.tests:
        counts = msgspec.structs.asdict(result.tests)
        parts.append("tests: " + ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items()))
    return " · ".join(parts)


def _badge(outcome: Outcome) -> Badge:
    failure = outcome.failure
    if not outcome.scored:
        return (
            ("", "–", "left") if outcome.unrun == LEFT else ("warn", "!", f"{failure.layer if failure else ''} error")
        )
    if outcome.unchecked:
        return "", "•", "unchecked"
    by = (
        " on review"
        if outcome.is_final and not outcome.unusable and (outcome.is_overruled or outcome.proxy != "checks")
        else ""
    )
    if by := by or " by the judge" * (outcome.proxy == "judge" and not outcome.case.is_proved_by_checks):
        return ("good", "✓", f"accepted{by}") if outcome.accepted else ("bad", "✗", f"rejected{by}")
    if failure is None:
        agrees = any(check.agreement for check in outcome.case.checks)
        return (
            ("info", "↻", "pass on retry")
            if outcome.retried
            else ("good", *(("=", "agrees") if agrees else ("✓", "pass")))
        )
    if outcome.only_disagrees and not outcome.is_final:
        return "warn", "≠", "differs"
    how = (
        "; retry not counted"
        if outcome.retry_passed
        else f": {failure.detail.replace('_', ' ')}" * (failure.detail != "wrong")
    )
    return "bad", "✗", f"fail{how}"


def _leads(choice: Choice) -> dict[str, dict[str, int]]:
    """By candidate, then by case: 1 where it beat the baseline and -1 where it lost, by the verdicts that decide."""
    leads = {}
    for candidate in choice.shown:
        by_people = choice.assessments[candidate.name].by_sample
        rows = (row for row in candidate.evidence.pairing.every_row if row.is_final or not by_people)
        leads[candidate.name] = {row.case.name: 1 if gap > 0 else -1 for row in rows if (gap := row.gap(is_good))}
    return leads


class Grid:
    """`data` is for the script. Where there is no room for all cases, `left_out` counts the others."""

    def __init__(self, choice: Choice, summary: Summary, texts: Texts) -> None:
        comparison, self._scores, self._veil = choice.comparison, choice.scores, choice.scores.veil
        self._text, self._with_text = texts.add, texts.shown
        self._store = Store(comparison.evidence_folder)
        self._link = cache(lambda path: quote(Path(os.path.relpath(path, comparison.folder)).as_posix()))
        self._receipts: dict[tuple[str, ...], tuple[int, Facts]] = {}
        self._next_steps: dict[str | None, int] = {}
        self._most_files, self._most_errors = (
            min(each, in_all // len(self._scores.outcomes)) for each, in_all in (MOST_FILES, MOST_ERRORS)
        )
        self._badges: dict[Badge, int] = {}
        self.leads = _leads(choice)
        cases = self._cases_that_fit()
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
            "badges": list(self._badges),
            "titles": {name: lane.title for name, lane in summary.lanes.items()},
            "next_steps": list(self._next_steps),
        }

    def _cases_that_fit(self) -> dict[str, msgspec.Raw]:
        """First those won or lost, then those with a failure or an error, then the rest. Each part is shuffled."""
        comparison, outcomes, room, kept = self._scores.comparison, self._scores.outcomes, MOST_BYTES, {}
        size, names = comparison.repeats * len(comparison.lanes), [case.name for case in comparison.cases]
        decisive = {case for own in self.leads.values() for case in own}
        troubled = {one.case.name for one in outcomes if one.status != "pass" or one.retried}
        for n in sorted(
            range(len(names)),
            key=lambda n: (names[n] not in decisive, names[n] not in troubled, crc32(names[n].encode())),
        ):
            kept[n] = script_json(self._case(comparison.cases[n], outcomes[n * size : (n + 1) * size]))
            if (room := room - len(kept[n])) < 0:
                break
        return {names[n]: msgspec.Raw(kept[n]) for n in sorted(kept)}

    def _case(self, case: Case, cells: Sequence[Outcome]) -> GridCase:
        messages, instructions = tuple(case.messages), user_instructions(case)
        lazy = dict(zip((one.content for one in messages), MessageText.all_of(case.messages), strict=True))
        asked = next((lazy[one.content] for one in reversed(messages) if one.role == "user"), None)
        is_plain = not (self._with_text and (is_conversation(case) or messages[0].attachments))
        variants: dict[str, int] = {}
        return GridCase(
            name=self._veil.case(case),
            task_type=self._veil("task_type", case.task_type),
            kind=self._veil("kind", case.kind),
            critical=case.critical,
            agreement=any(check.agreement for check in case.checks),
            disagree={one.accepted for one in cells} >= {True, False} and len(self._scores.lanes) > 1,
            leads=[self.leads.get(lane, {}).get(case.name, 0) for lane in self._scores.lanes],
            group=None if case.row_id is None else case.group,
            prompt=self._text(instructions or asked),
            history=None if is_plain else turns(messages, lambda text: self._text(lazy.get(text, text))),
            user=self._text(instructions),
            tools=self._text(", ".join(tool.name for tool in case.request.tools) or None),
            expected=[self._text(check.expected_answer) for check in case.checks if check.expected_answer],
            inputs=self._text(", ".join(file.name for file in case.inputs) or None),
            verified=self._text(case.verified),
            source=self._link(case.folder),
            folder=case.slug if self._with_text else "",
            cells=[self._cell(one, variants) for one in cells],
        )

    def _cell(self, outcome: Outcome, variants: dict[str, int]) -> GridCell:
        result, run = outcome.result, outcome.result.run
        verdicts = {verdict.attempt: verdict for verdict in result.check.verdicts if verdict}
        figures = [] if (duration := outcome.duration_s) is None else [seconds(duration)]
        figures += [usd(outcome.spending.money)] if outcome.spending.money_known else []
        if scores := [f"{score:.3g}" for score in check_scores(outcome).values()]:
            figures.append(f"score {', '.join(scores)}")
        if outcome.scored and touched_tests(outcome.attempt, outcome.verdict, outcome.case):
            figures.append("⚠ changes tests")
        if (points := outcome.judge_points) is not None:
            figures.append(f"judge {points:g}/{sum(score.maximum for score in result.judge.scores)}")
        return GridCell(
            status=outcome.status,
            badge=self._badges.setdefault(_badge(outcome), len(self._badges)),
            overruled=outcome.is_overruled,
            rescued=bool(outcome.retry_passed or (outcome.retried and outcome.passed)),
            delivered=run.delivered,
            variant=variants.setdefault(outcome.digest, len(variants)) if run.attempts else None,
            fault=self._fault(None if outcome.passed or outcome.proxy == "judge" else outcome.failure),
            hold=self._fault(run.hold) if outcome.scored else None,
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
        next_step = self._next_steps.setdefault(failure.next_step if self._with_text else None, len(self._next_steps))
        return Fault(
            kind="failure" if failure.layer == "model" else "left" if failure.detail == LEFT else "error",
            layer=failure.layer,
            detail=failure.detail,
            message=message,
            next_step=next_step,
        )

    def _file(self, file: StoredFile) -> tuple[str, Text]:
        path = self._store.path_of(file)
        return path.relative_to(self._store.folder).as_posix(), self._text(FileText(path, file.size))

    def _receipt(self, lane: str, receipt: Receipt) -> tuple[int, Facts]:
        facts = _receipt_facts(receipt)
        facts = facts if self._with_text else {label: facts[label] for label in _PLAIN_FACTS if label in facts}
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
            wrong_arguments=text(
                "\n".join(name for c in results for call in c.calls for name in call.arguments) or None
            ),
            files=[(text(name), file.size, *self._file(file)) for name, file in listed],
            more_files=len(files) - len(listed),
            deleted=text(", ".join(reply.deleted) or None),
            diff=self._file(reply.diff) if reply.diff and reply.diff.size else None,
            lines_changed=work.lines_changed if work else None,
            touched_tests=[text(", ".join(touched))] if touched else [],
            marks=[
                (
                    self._veil("reviewer", mark.reviewer),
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
            scores=[
                (self._veil("criterion", s.criterion), s.score, s.maximum, text(s.quote), text(s.reason))
                for s in judge.scores
            ],
            head_to_head=(pair.winner, pair.flipped, [text(reason) for reason in pair.reasons]) if pair else None,
        )
