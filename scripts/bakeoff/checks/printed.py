"""What a user's code printed, made fit to store and to tell a retry."""

import sys
from collections.abc import Sequence
from pathlib import Path

from bakeoff import limits
from bakeoff.checks.base import Context
from bakeoff.sandbox.case_copies import copies_of
from bakeoff.sandbox.processes import Finished
from bakeoff.store.redaction import Redactor


def how_it_ended(done: Finished, timeout_s: float) -> str:
    """The rest of a sentence about a check's program."""
    return f"ran past its time limit of {timeout_s:g} s" if done.ending == "timeout" else done.how


def stable_text(printed: str, scratch: Path | None, context: Context, pass_env: Sequence[str] = ()) -> str:
    """The text with no key, within the limit, and the same wherever the check ran: a retry is keyed by it."""
    project, case = context.comparison.project, context.case
    names = {
        sys.executable: "python",
        **dict.fromkeys((f"{sys.prefix}/lib/", f"{sys.base_prefix}/lib/"), "{python}/lib/"),
        **dict.fromkeys((str(project.absolute()), str(project.resolve())), "{project}"),
        **dict.fromkeys((str(case.folder.absolute()), str(case.folder.resolve())), "{case}"),
    }
    for copy in copies_of(case.folder.absolute()):
        from_work = f"../../{copy.relative_to(copy.parents[2])}"
        names |= {str(copy): "{case}", from_work: "{case}", str(copy.parent): "{scratch}"}
    if scratch:
        names |= {f"{scratch}/work/": "", f"{scratch}/work": ".", f"{scratch}/given/": "", str(scratch): "{scratch}"}
    printed = Redactor.for_variables(pass_env).text(printed)
    for path in sorted(names.keys() - {"/"}, key=len, reverse=True):
        printed = printed.replace(path, names[path])
    return _shortened(printed.strip())


def _shortened(printed: str) -> str:
    """Test runners put the first failure at the top and their summary at the end."""
    half = limits.CHECK_OUTPUT_CHARACTERS // 2 - 10
    return printed if len(printed) <= limits.CHECK_OUTPUT_CHARACTERS else f"{printed[:half]}\n[...]\n{printed[-half:]}"
