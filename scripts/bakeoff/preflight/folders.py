"""Cases by their folder, which is what a user writes and mends."""

import os
from pathlib import Path

from bakeoff.config.model import Case, Comparison
from bakeoff.grouping import grouped
from bakeoff.sandbox.case_commands import case_command
from bakeoff.sandbox.programs import find_program


def case_folders(comparison: Comparison) -> list[list[Case]]:
    """The rows of each table, or the one case of a folder without."""
    return list(grouped(comparison.cases, lambda case: case.group).values())


def missing_programs(case: Case) -> list[str]:
    """As its command checks name them. A relative path is a file of the work, which cannot be looked for yet."""
    missing = []
    has_setup = bool(case.repository and case.repository.setup)  # which may install a test runner
    for words in (check.command for check in case.checks if check.command and not (check.runs_suite and has_setup)):
        program = case_command(words, case.folder)[0]
        if Path(program).is_absolute():
            found = os.access(program, os.X_OK)
        else:
            found = "/" in program or find_program(program) is not None
        if not found and words[0] not in missing:
            missing.append(words[0])
    return missing
