"""The assertions that a model decides, as rubrics for the judge."""

import re
from collections.abc import Mapping

from bakeoff.config.options import Json
from bakeoff.importers.promptfoo import nunjucks
from bakeoff.importers.promptfoo.source import NoCounterpart, as_list

VALUE = "<value>"  # in a check, stands for the test's value, or for its placeholder
PREFERENCE = "preference"  # the kind of what is no check, but the rubric by which the judge compares two answers

_FACTUALITY = ("factuality", "model-graded-factuality")
_SIMILAR = ("similar", "similar:cosine", "similar:dot", "similar:euclidean")
KINDS = ("llm-rubric", "model-graded-closedqa", "g-eval", "select-best", *_FACTUALITY, *_SIMILAR)
CHANGED = {
    "similar": "the judge scores the likeness of meaning, in place of embeddings",
    "g-eval": "the judge scores it in one step",
    "select-best": "it fails no answer. The judge compares each lane's with the baseline's by it",
}
_AGREES = """\
## agrees with the reference (0-1)
Compare the facts of the answer with those of the reference, and pass over style and grammar. 0 if they disagree on a
fact. 1 if they do not, even if the answer says less or more. The answer is acceptable exactly when it scores 1.
"""
_LIKENESS = f"""\
Compare the meaning of the answer with that of the text below, or with the closest one if there are several. Whether it
is right does not count. {{}} is the same meaning, {{}} the same in the main, 5 only the same subject,
and {{}} nothing alike.

{VALUE}
"""
_SIMILAR_FROM, _G_EVAL_FROM = 0.75, 0.7  # promptfoo's thresholds


def translated(assertion: Mapping[str, Json], options: Mapping[str, Json], value: Json) -> tuple[dict[str, Json], str]:
    """The check, and the text that takes the place of VALUE in it. Raises NoCounterpart."""
    kind, threshold = assertion["type"], assertion.get("threshold")
    base = kind.removeprefix("not-")
    inverse, given = base != kind, assertion.keys() | options.keys()
    for key in sorted(given & {*["rubricPrompt"] * (base not in _SIMILAR), *["factuality"] * (base in _FACTUALITY)}):
        raise NoCounterpart(f"it has its own `{key}`, which the judge does not take")
    named = {"kind": "judge", "name": str(assertion.get("metric", kind))}
    if base in (*_SIMILAR, "g-eval"):
        text = "\n\n".join(map(nunjucks.as_text, as_list(value)))
    else:
        text = value if isinstance(value, str) else nunjucks.dump(value)
    if kind in _FACTUALITY:
        return named | {"rubric": _AGREES, "reference": VALUE, "min_score": 1}, text
    text = re.sub(r"^[ \t]*#+ *", "", text, flags=re.MULTILINE)  # a heading would name a criterion
    if base in _SIMILAR:
        # The other measures are not on a scale from 0 to 1.
        least = _share(threshold if threshold is not None and base in _SIMILAR[:2] else _SIMILAR_FROM)
        if inverse:  # it must stay below that
            rubric, least = f"## differs in meaning (0-10)\n{_LIKENESS.format(0, 2, 10)}", round(1.01 - least, 6)
        else:
            rubric = f"## similar in meaning (0-10)\n{_LIKENESS.format(10, 8, 0)}"
        return named | {"rubric": rubric, "min_score": _share(least)}, text
    if inverse and (threshold is not None or base in (*_FACTUALITY, "g-eval", "select-best")):
        raise NoCounterpart("the judge has no opposite of it")
    if kind == "select-best":
        return {"kind": PREFERENCE, "rubric": f"## is the better answer (1-5)\nBy this alone:\n\n{VALUE}\n"}, text
    if threshold is not None or kind == "g-eval":
        scale = "## meets the requirement (0-10)\nHow fully the answer meets this requirement, and nothing else:"
        least = _G_EVAL_FROM if threshold is None else threshold
        return named | {"rubric": f"{scale}\n\n{VALUE}\n", "min_score": _share(least)}, text
    name, scores = (
        ("avoids the description", "0 if this holds, and 1")
        if inverse
        else ("meets the requirement", "1 if this holds, and 0")
    )
    how = f"Score {scores} if it does not. Nothing else counts, and the answer is acceptable exactly when it scores 1."
    return named | {"rubric": f"## {name} (0-1)\n{how}\n\n{VALUE}\n", "min_score": 1}, text


def _share(threshold: float) -> float:
    return min(max(threshold, 0), 1)


def grader_in(provider: Json, kind: str) -> Json:
    """The chat model that an assertion's `provider` names, if any. That of `similar` makes embeddings."""
    if isinstance(provider, dict) and provider.keys() & {"text", "embedding"}:
        return provider.get("text")
    return None if kind.removeprefix("not-") in _SIMILAR else provider
