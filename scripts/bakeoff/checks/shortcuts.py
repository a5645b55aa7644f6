"""Passes that an answer's code may have got from a hand-written check without being right."""

import re
from collections.abc import Callable

from bakeoff.checks.output import Output
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.model import Case

_EXITS = re.compile(r"\b(?:_?exit|quit|unittest\.main)\(|\bSystemExit\b")
_PEEKS = re.compile(r"\bBAKEOFF_(?:ROW|CASE)\b")
_PROBE = "{0}\n'''\n```python\n{0}\n```\n'''"  # the same code, whether or not the check takes it out of its fence


def why_pass_is_doubtful(output: Output, case: Case, passes: Callable[[Output], bool]) -> str | None:
    """`passes` tries the check on another answer."""
    if case.repository or output.attempt is None:
        return None
    code = without_thinking(output.answer)
    if (peek := _PEEKS.search(code)) and peek[0] not in case.prompt:
        return f"The answer's code can read the right answer from ${peek[0]}, which it names."
    if _EXITS.search(code):
        exits, idles = (
            Output(_PROBE.format(line), answer_file=output.answer_file) for line in ("raise SystemExit", "pass")
        )
        if passes(exits) and not passes(idles):
            return "The answer's code may exit early, and this check passes code that does nothing else."
    return None
