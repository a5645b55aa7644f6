"""Reading a judge's reply: lenient on its form, strict on its substance."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bakeoff.checks.embedded_json import json_spans, json_spans_over_lines, json_values
from bakeoff.checks.judge.rubric import Criterion, Rubric, folded
from bakeoff.checks.masking.mask import FOR_JUDGE
from bakeoff.checks.thinking import opens_with_special_token, without_thinking
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.store.results import Score

_TYPOGRAPHY = str.maketrans("‘’‚“”„«»–—−", '\'\'\'"""""---', "*`")
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_MASKS = re.compile(
    "|".join(
        [re.escape(FOR_JUDGE)]
        + [f"{re.escape(FOR_JUDGE[:cut])}$|^{re.escape(FOR_JUDGE[cut:])}" for cut in range(1, len(FOR_JUDGE))]
    )
)
_LONGEST_NAME = 100
_UNDECIDED = re.compile(
    r'"(?:score|acceptable|winner)"\s*+:(?!\s*+(?:"[^"\n]*+"|[\w.-]++)\s*+(?:,\s*+["}]|,?\s*+//|\}|"))', re.IGNORECASE
)
_LONGEST_REPAIRED = 100_000


class Unusable(ValueError):
    """A reply that holds no verdict. Its text is a clause that says why, for the judge and for the user."""


class _NotJson(Unusable):
    """A verdict that is not valid JSON as it stands."""


@dataclass(frozen=True)
class Scoring:
    """A judge's verdict on one answer."""

    scores: tuple[Score, ...]
    acceptable: bool | None


@dataclass(frozen=True)
class Preference:
    """A judge's choice between two answers."""

    winner: str  # a, b or tie
    reason: str


def read_scoring(reply: str, rubric: Rubric, answer: str, unmasked: str | None = None) -> Scoring:
    """`answer` is as the judge sees it today. A stored verdict may quote it with other names hidden, or with none."""
    verdict = _final_verdict(reply, "scores", [answer])
    entries, plain_answer = _by_criterion(verdict["scores"]), _plain(answer)

    def is_quoted(quote: str) -> bool:
        return _is_quoted(quote, plain_answer) or _is_quoted_with_masks(quote, _plain(unmasked or answer))

    scores = tuple(_score(criterion, entries, is_quoted) for criterion in rubric.criteria)
    if all(score.score == score.maximum and score.quote is None for score in scores):
        raise Unusable("it gives full marks without a single quote")
    acceptable = verdict.get("acceptable")
    if acceptable is not None and str(acceptable).lower() not in _YES_OR_NO:
        raise Unusable(f'"acceptable" must be true or false, not {_shown(acceptable)}')
    return Scoring(scores, _YES_OR_NO.get(str(acceptable).lower()))


def read_preference(reply: str, answers: Sequence[str]) -> Preference:
    verdict = _final_verdict(reply, "winner", answers)
    winner = folded(str(verdict["winner"])).removeprefix("answer")
    if winner not in ("a", "b", "tie"):
        raise Unusable(f"the winner must be A, B or tie, not {_shown(verdict['winner'])}")
    return Preference(winner, _reason(verdict, "it"))


def _final_verdict(reply: str, key: str, answers: Sequence[str]) -> dict[str, Json]:
    said = without_thinking(reply)
    if not said.strip() and opens_with_special_token(reply):  # some models end their reply without leaving that block
        said = reply
    try:
        return _last_own(json_spans(said), parse_json, key, answers)
    except _NotJson as fault:
        spans = list(json_spans_over_lines(said))
        unclosed = {span for span, closed in spans if not closed}
        try:
            return _last_own((span for span, _ in spans), lambda span: _repaired(span, unclosed), key, answers)
        except _NotJson:
            raise fault from None


def _repaired(span: str, unclosed: set[str]) -> Json:
    """The library reads anything, and would make 1 of "1 or 2". So it is given only a whole and decided verdict."""
    from json_repair import loads

    if span in unclosed or len(span) > _LONGEST_REPAIRED or _UNDECIDED.search(span):
        raise ValueError("it cannot be repaired")
    try:
        return parse_json(json.dumps(loads(span, strict=True)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _last_own(spans: Iterable[str], parse: Callable[[str], Json], key: str, answers: Sequence[str]) -> dict[str, Json]:
    """The last one that is the judge's own. If that is broken, no earlier draft takes its place."""
    mention = re.compile(rf'"{key}"\s*:', re.IGNORECASE)
    suspects = [answer for answer in answers if key in answer.lower()]
    planted = {_essence(part, key) for answer in suspects for part in _objects(json_values(answer))}
    squeezed = ["".join(answer.split()) for answer in suspects]
    fault = f'it holds no JSON object with "{key}"'
    for span in reversed([span for span in spans if mention.search(span)]):
        if not any("".join(span.split()) in answer for answer in squeezed):
            try:
                value = parse(span)
            except ValueError as error:
                raise _NotJson(f"it is not valid JSON ({error})") from error
            verdict = _fields(value[0] if isinstance(value, list) and len(value) == 1 else value)
            if key not in verdict:
                raise Unusable(f'"{key}" is not a key of its outermost object')
            if _essence(verdict, key) not in planted:
                return verdict
        fault = "it only repeats a verdict that stands in the answer"
    raise Unusable(fault)


def _objects(value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _objects(part)


def _essence(verdict: Json, key: str) -> str:
    """The same for a verdict and its copy in another layout."""
    fields = _fields(verdict)
    return json.dumps([fields.get(key), fields.get("reason")], sort_keys=True).casefold()


def _fields(value: Json) -> dict[str, Json]:
    return {folded(name): part for name, part in value.items()} if isinstance(value, dict) else {}


def _by_criterion(scores: Json) -> dict[str, dict[str, Json]]:
    if isinstance(scores, list):
        named = [(str(entry.get("criterion") or entry.get("name")), entry) for entry in map(_fields, scores)]
    else:
        named = [(name, _fields(entry)) for name, entry in scores.items()] if isinstance(scores, dict) else []
    entries: dict[str, dict[str, Json]] = {}
    for name, entry in named:
        if entries.setdefault(folded(name), entry) != entry:
            raise Unusable(f"it scores {_shown(name)} twice")
    return entries


def _score(criterion: Criterion, entries: dict[str, dict[str, Json]], is_quoted: Callable[[str], bool]) -> Score:
    name, low, high = f'"{criterion.name}"', criterion.minimum, criterion.maximum
    entry = entries.get(folded(criterion.name)) or entries.get(folded(f"{criterion.name}{low}{high}")) or {}
    if "score" not in entry:
        raise Unusable(f'it has no object with "quote", "reason" and "score" for {name}')
    whole = re.fullmatch(r"(-?[0-9]{1,9})(?:\.0+)?", str(entry["score"]).strip())
    if not whole or not low <= int(whole[1]) <= high:
        raise Unusable(
            f"the score for {name} must be a whole number from {low} to {high}, not {_shown(entry['score'])}"
        )
    quote = entry.get("quote", "")
    if quote is not None and not (isinstance(quote, str) and quote.strip()):
        raise Unusable(f"{name} has no quote, nor null to say that something is absent")
    if quote is not None and not is_quoted(quote):
        raise Unusable(f"the quote for {name} is not in the answer: {_shown(quote)}")
    reason = _reason(entry, name)
    return Score(criterion=criterion.name, score=int(whole[1]), minimum=low, maximum=high, quote=quote, reason=reason)


def _reason(fields: dict[str, Json], whose: str) -> str:
    reason = fields.get("reason")
    if not isinstance(reason, str) or folded(reason) in ("", "text"):  # the form, copied
        raise Unusable(f"{whose} gives no reason")
    return reason.strip()


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold().split())


def _is_quoted(quote: str, plain_answer: str) -> bool:
    """Spacing, letter case, emphasis and the marks around a quote may differ. 5 is no quote from 25."""
    whole = _plain(quote)
    words = whole.strip(" \"'.")
    if not words:
        return whole == plain_answer
    before, after = (r"(?<!\d)" if words[0].isdigit() else ""), (r"(?!\d)" if words[-1].isdigit() else "")
    return words in plain_answer and (
        not (before or after) or re.search(before + re.escape(words) + after, plain_answer) is not None
    )


def _is_quoted_with_masks(quote: str, plain_unmasked: str) -> bool:
    """Each mask in the quote stands for a name. One at either end may have been cut through."""
    first, *rest = _MASKS.split(_plain(quote).strip(" \"'."))
    if not rest:
        return _is_quoted(quote, plain_unmasked)
    pattern = re.escape(first) + "".join(f"(?>.{{1,{_LONGEST_NAME}}}?{re.escape(part)})" for part in rest)
    return bool(first or any(rest)) and re.search(pattern, plain_unmasked) is not None


def _shown(value: Json) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:120]}…"
