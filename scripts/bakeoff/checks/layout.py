"""The folder that a check's program runs in: the starting state, then the work, then the tests that were hidden."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as amend

from bakeoff.checks.base import Context, NothingToRead
from bakeoff.checks.output import Output, OutputFile
from bakeoff.checks.printed import stable_text
from bakeoff.checks.shared_settings import is_shared, parts_of, with_test_settings
from bakeoff.config.model import Case
from bakeoff.config.suite_files import SuiteFiles
from bakeoff.errors import UserError
from bakeoff.sandbox.repository import Checkout, fetched
from bakeoff.sandbox.scratch import remove_tree, scratch_folder
from bakeoff.sandbox.setup import SetupFailed, run_setup
from bakeoff.sandbox.workspace import Workspace
from bakeoff.store.records import CheckResult

_OFFLINE = re.compile(
    r"name resolution|dns error|ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ConnectionError|ProxyError|Connection re|timed out"
    r"|Network is unreachable|No space left|(?:HTTP|status|[Ee]rror)\D{0,20}\b(?:429|50[0234])\b"
)


def part_of(output: Output, keep: Callable[[str], bool]) -> Output:
    """An output with only some of its changes."""
    files = {name: file for name, file in output.files.items() if keep(name)}
    return replace(output, files=files, deleted=tuple(filter(keep, output.deleted)))


def suite_files(case: Case, good: Output, test_paths: Sequence[str]) -> Container[str]:
    """The tests and test settings of a case's repository, as it is after the good work."""
    if not case.repository:
        return ()
    checkout = fetched(case.repository)

    def read(name: str) -> bytes:
        return content_of(name, good, checkout) or content_of(name, Output(), checkout)

    return SuiteFiles({*checkout.tracked, *good.files}, read, test_paths)


def with_hidden_tests(changes: Output, case: Case) -> Output:
    """The changes to tests, and over them the folder `hidden_tests`."""
    files = dict(changes.files)
    if case.repository and (folder := case.repository.hidden_tests):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                files[path.relative_to(folder).as_posix()] = OutputFile.at(path)
    return Output(files=files, deleted=changes.deleted)


def put_back_settings(workspace: Workspace, work: Output, good: Output, names: Iterable[str]) -> None:
    """Gives those of the files that hold test settings among others, such as pyproject.toml, the good work's."""
    for name in filter(is_shared, names if workspace.checkout else ()):
        assert workspace.checkout
        own, wanted = (content_of(name, output, workspace.checkout) for output in (work, good))
        if (mended := with_test_settings(name, own, wanted)) != own:
            workspace.vacate(name).write_bytes(mended)


def content_of(name: str, output: Output, checkout: Checkout) -> bytes:
    """A file of a repository after some work. Empty if there is none."""
    if name in output.files:
        return output.files[name].path.read_bytes()
    if name == output.answer_file:
        return output.answer_as_file().encode(errors="replace")
    path = checkout.bare / name
    return path.read_bytes() if name not in output.deleted and path.is_file() and path.resolve() == path else b""


def noting_tests(result: CheckResult, output: Output, case: Case, tests: Container[str]) -> CheckResult:
    """The result, with the tests and test settings that the work changed, and with which hidden tests it met."""
    if not case.repository:
        return result
    checkout = fetched(case.repository)

    def changes_settings(name: str) -> bool:
        before, after = (parts_of(name, content_of(name, state, checkout)) for state in (Output(), output))
        return bool(before.tests != after.tests)

    touched = (n for n in output.changed if n in tests or (is_shared(n) and changes_settings(n)))
    return amend(result, touched_tests=tuple(sorted(touched)), tests_digest=case.hidden_tests_digest)


def lay_out(scratch: Path, work: Output, tests: Output, context: Context) -> Workspace:
    """Runs the repository's setup again if a file that it reads has changed.

    Raises NothingToRead if the work breaks the setup, and a UserError if something else does.
    """
    try:
        return _laid_out(scratch, work, tests, context)
    except _FailedAgain:
        remove_tree(scratch / "work")
    _rule_out_the_machine(context)
    try:
        return _laid_out(scratch, work, tests, context)
    except _FailedAgain as again:
        failure = again.failure
    printed = stable_text(failure.done.output_tail, scratch, context)
    said = f"After the changes, the setup command `{failure.line}` {failure.done.how}:\n{printed}"
    if _OFFLINE.search(printed) or failure.done.ending != "exit":
        raise UserError(said)
    raise NothingToRead(said)


class _FailedAgain(Exception):
    """A setup failed on changed files, though it once worked on the commit."""

    def __init__(self, failure: SetupFailed) -> None:
        self.failure = failure


def _laid_out(scratch: Path, work: Output, tests: Output, context: Context) -> Workspace:
    case = context.case
    changing = [*tests.changed, *(name for name in work.changed if not _changes_only_test_settings(name, work, case))]
    workspace = Workspace(scratch, case, context.comparison, changing)
    _apply(work, workspace)
    if workspace.lacks_setup and (checkout := workspace.checkout) and checkout.setup:
        # The setup has the network, and runs the work's code. It gets only those hidden files that it needs.
        _apply(part_of(tests, checkout.setup.depends_on), workspace)
        try:
            run_setup(checkout.repository, workspace.folder, context.comparison, checkout.other_copies)
        except SetupFailed as failure:
            raise _FailedAgain(failure) from None
    _apply(tests, workspace)
    return workspace


def _changes_only_test_settings(name: str, work: Output, case: Case) -> bool:
    if not (case.repository and is_shared(name)):
        return False
    before, after = (parts_of(name, content_of(name, state, fetched(case.repository))) for state in (Output(), work))
    return bool(before.rest == after.rest)


def _rule_out_the_machine(context: Context) -> None:
    """Raises a UserError if today the setup fails on the untouched commit too, as when an index is down."""
    assert context.case.repository
    checkout = fetched(context.case.repository)
    with scratch_folder() as tree:
        checkout.copy_to(tree)
        run_setup(checkout.repository, tree, context.comparison, checkout.other_copies)


def _apply(output: Output, workspace: Workspace) -> None:
    workspace.delete(output.deleted)
    for name, file in output.files.items():
        workspace.copy_in(name, file.path, file.executable)
    if output.answer_file:
        content = output.answer_as_file().encode(errors="replace")
        path = workspace.vacate(output.answer_file)
        path.write_bytes(content)
        path.chmod(0o755 if content.startswith(b"#!") else 0o644)
