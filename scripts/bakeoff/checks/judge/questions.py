"""The questions that one cell puts to the judge."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bakeoff import limits
from bakeoff.checks.judge import prompts
from bakeoff.checks.judge.calls import Question
from bakeoff.checks.judge.inputs import answer_text, shown_task
from bakeoff.checks.judge.rubric import Rubric, parse_rubric
from bakeoff.checks.judge.verdicts import Preference, Scoring, read_preference, read_scoring
from bakeoff.checks.masking.mask import FOR_JUDGE, Mask
from bakeoff.checks.masking.names import own_names
from bakeoff.config.check import Standard
from bakeoff.config.conversation import Message
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell
from bakeoff.config.options import Json
from bakeoff.config.task_text import task_text
from bakeoff.store.records import Attempt
from bakeoff.store.store import Store


class Refused(Exception):
    """An answer cannot be put to the judge. The text says why."""


@dataclass(frozen=True)
class JudgedAnswer:
    """An answer as it is put before the judge, with its case and rubric."""

    case: Case
    rubric: Rubric
    attempt: str
    text: str  # as the judge sees it
    unmasked: str
    reference: str | None = None


def check_standards(case: Case) -> list[Standard]:
    """What the case's `judge` checks ask, each once."""
    return list(dict.fromkeys(check.standard for check in case.checks if check.standard))


def standard_of(case: Case) -> Standard:
    """What the judge step goes by. It shares the question of a `judge` check, unless rubric.md asks another."""
    shared = (one for one in check_standards(case) if case.rubric is None or one.rubric == case.rubric)
    return next(shared, Standard(case.rubric))


def judged_answer(cell: Cell, attempt: Attempt, standard: Standard, store: Store) -> JudgedAnswer:
    """Raises Refused, saying why."""
    try:
        rubric = parse_rubric(standard.rubric)
    except ValueError as error:
        raise Refused(f"The rubric cannot be used: {error}.") from error
    if len(attempt.reply.answer) > limits.JUDGED_CHARACTERS:
        raise Refused(f"The answer is longer than the limit of {limits.JUDGED_CHARACTERS:,} characters for judging.")
    if not (unmasked := answer_text(cell, attempt.reply, store)):
        raise Refused("The answer is empty, so there is nothing to judge.")
    text = Mask(own_names(cell.lane), task_text(cell.case), FOR_JUDGE)(unmasked)
    return JudgedAnswer(cell.case, rubric, attempt.id, text, unmasked, standard.reference)


def scoring_question(entry: JudgedAnswer, judge: Lane) -> Question[Scoring]:
    rubric = entry.rubric
    more = filter(None, [entry.reference, *rubric.for_key])
    key = digest(["scores", prompts.REVISION, judge.id, rubric.text, entry.attempt, *more])

    def case() -> Case:
        schema = prompts.scoring_schema(rubric, bounded=judge.runs_model)
        prompt = partial(prompts.scoring_prompt, answer=entry.text, rubric=rubric, reference=entry.reference)
        return _case(key, entry.case, judge, prompt, schema)

    return Question(key, case, lambda reply: read_scoring(reply, rubric, entry.text, entry.unmasked))


def pairwise_question(first: JudgedAnswer, second: JudgedAnswer, judge: Lane) -> Question[Preference]:
    rubric, texts = first.rubric, (first.text, second.text)
    key = digest(["duel", prompts.REVISION, judge.id, rubric.text, first.attempt, second.attempt])

    def case() -> Case:
        schema = prompts.pairwise_schema(bounded=judge.runs_model)
        return _case(key, first.case, judge, lambda task: prompts.pairwise_prompt(task, *texts, rubric), schema)

    return Question(key, case, lambda reply: read_preference(reply, texts))


def _case(key: str, judged: Case, judge: Lane, prompt: Callable[[str], str], schema: Json) -> Case:
    task, attached = shown_task(judged, judge)
    return Case(
        name=f"verdict-{key[:16]}",
        folder=judged.folder,
        messages=(Message("user", prompt(task)),),
        inputs=attached,
        unchecked=True,
        answer_schema=schema,
    )
