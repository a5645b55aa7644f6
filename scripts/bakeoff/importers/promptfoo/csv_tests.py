"""promptfoo's tests in a CSV file or a workbook, where columns that start with __ say how to check a row."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from bakeoff.config.options import Json
from bakeoff.config.tables import read_table
from bakeoff.importers.promptfoo.source import JAVASCRIPT, is_file

# A cell that starts with any other word is a text that the answer must equal.
_TYPES = """
    (?:agent|llm|search)-rubric | answer-relevance | bleu | classifier | i?contains(?:-all|-any)?
    | (?:contains|is)-(?:html|json|sql|xml) | context-(?:faithfulness|recall|relevance) | conversation-relevance | cost
    | equals | factuality | finish-reason | g-eval | gleu | guardrails | is-refusal | is-valid-(?:openai-)?function-call
    | is-valid-openai-tools-call | javascript | latency | levenshtein | pi | meteor
    | model-graded-(?:closedqa|factuality) | moderation | perplexity(?:-score)? | python | regex | rouge-n | ruby
    | similar(?::cosine|:dot|:euclidean)?
    | starts-with | tool-call-f1 | skill-used | trajectory:[a-z-]+ | trace-(?:error-spans|span-count|span-duration)
    | webhook | word-count | fn | eval | grade
"""
_ASSERTION = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.VERBOSE | re.DOTALL)
_SHORT_FORMS = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
# Of those that are carried over, promptfoo reads the (0.9) of these alone. Its default for `similar` is not YAML's.
_WITH_THRESHOLD = {"similar": 0.8, "similar:cosine": 0.8, "latency": None, "cost": None}
_THRESHOLD = re.compile(r"__config:__expected(\d*):threshold")


def tests_in_table(path: Path, variables: Collection[str]) -> Iterator[dict[str, Json]]:
    """Each row as a test in YAML would be written. `variables` help to find the header."""
    likely = [*variables, "__expected", "__expected1", "__description"]
    return (_test(row.values) for row in read_table(path, likely=likely, keep_case=True))


def _test(row: Mapping[str, str]) -> dict[str, Json]:
    test: dict[str, Json] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    thresholds, named = {}, dict[str, str]()
    for column, cell in row.items():
        name = column.lower()
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not cell.strip():
            continue
        elif name == "__metric":
            named["metric"] = cell
        elif name.startswith("__expected"):
            test["assert"].append(_assertion(cell.strip()))
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name.startswith("__metadata:"):
            test["metadata"][column.partition(":")[2].removesuffix("[]")] = cell
        elif place := _THRESHOLD.fullmatch(name):
            thresholds[int(place[1] or 1)] = _number(cell)
        elif name in ("__description", "__threshold", "__provideroutput"):
            test[name[2:].replace("output", "Output")] = _number(cell) if name == "__threshold" else cell
        else:
            test["vars"][column] = cell
    for n, assertion in enumerate(test["assert"], 1):
        assertion |= named | ({"threshold": thresholds[n]} if n in thresholds else {})
    return test


def _number(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell


def _assertion(cell: str) -> dict[str, Json]:
    if is_file(cell) and cell.endswith(JAVASCRIPT):
        return {"type": "javascript", "value": cell}
    if is_file(cell) and re.search(r"\.py(?::|$)", cell):
        return {"type": "python", "value": cell}
    found = _ASSERTION.fullmatch(cell)
    if not found or (found[1] in _SHORT_FORMS and found[3] is None):
        return {"type": "equals", "value": cell}
    kind, written, value = found.groups()
    assertion: dict[str, Json] = {"type": _SHORT_FORMS.get(kind, kind)} | ({"value": value.strip()} if value else {})
    if (base := kind.removeprefix("not-")) in _WITH_THRESHOLD and (threshold := written or _WITH_THRESHOLD[base]):
        assertion["threshold"] = float(threshold)
    return assertion


def comma_separated(text: str) -> list[str]:
    """The values of `contains-any: a, b, "c, d"`."""
    plain = re.sub(r'"(?:[^"\\]|\\.)*"', lambda quoted: quoted[0].replace('\\"', '""'), text)
    cells = next(csv.reader([plain.replace("\n", " ")], skipinitialspace=True), [])
    return [cell if f'"{cell}"' in text else cell.strip() for cell in cells if cell.strip()]
