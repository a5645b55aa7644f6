"""A case's fixtures: which row each answers, and the output that it stands for."""

from bakeoff.checks.output import Output, OutputFile
from bakeoff.config.digests import digest, file_digest
from bakeoff.config.inputs import files_under
from bakeoff.config.model import Case, Comparison, Fixture
from bakeoff.config.text import shown
from bakeoff.sandbox.patches import change_by_commit, change_by_patch


def case_answered_by(fixture: Fixture, case: Case, comparison: Comparison) -> Case | None:
    """The row of the case's table that a fixture answers, or the case itself if it has no table."""
    if case.row_id is None or case.row_id == fixture.row:
        return case
    rows = (row for row in comparison.cases if row.folder == case.folder)
    return next((row for row in rows if fixture.row in (None, row.row_id)), None)


def own_good_fixture(case: Case, comparison: Comparison) -> Fixture | None:
    """The first good fixture that answers this very row."""
    good = (fixture for fixture in case.fixtures if fixture.expect == "pass")
    return next(
        (one for one in good if (row := case_answered_by(one, case, comparison)) and row.name == case.name), None
    )


def fixture_output(fixture: Fixture, case: Case) -> Output:
    """What a folder holds, or what a commit or a patch changes. Raises a UserError."""
    if fixture.commit and case.repository:
        change = change_by_commit(case.repository, fixture.commit)
    elif fixture.path.is_file():
        change = change_by_patch(fixture.path, case)
    else:
        return Output.from_fixture(fixture.path, case)
    files = {name: OutputFile.at(path) for name, path in change.files.items()}
    return Output(files=files, deleted=change.deleted)


def fixture_name(fixture: Fixture, case: Case) -> str:
    return f"the fix {fixture.commit[:7]}" if fixture.commit else shown(fixture.path, case.folder)


def fixture_digest(fixture: Fixture, case: Case) -> str:
    """Of its content."""
    if fixture.commit or fixture.path.is_file():
        return fixture.commit or file_digest(fixture.path)
    files = (path for path in files_under(fixture.path, case.group) if path.is_file())
    return digest([[shown(path, fixture.path), file_digest(path), path.stat().st_mode & 0o100] for path in files])
