"""A repository's tests as a check: a pass means that it was fixed, and a fail that it was not."""

import json
import re
import shutil

import pytest

from bakeoff.errors import UserError
from bakeoff.preflight.lint import lint
from bakeoff.preflight.proofs import prove
from support.repositories import FIX, FIXED, PYTEST, REQUIREMENTS, START, VENV, commit, git, try_work

COMMAND = {"kind": "command", "run": [".venv/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider"]}
DROPS_TESTS = "printf 'def pytest_collection_modifyitems(items):\\n    del items[1:]\\n' >"
OWN_FAILING_TEST = f"{FIX}; echo 'def test_repro(): assert False' > test_repro.py"
NEEDS_LIBRARY = f"{FIX}; echo 'import libsum' >> src/shop/prices.py"


@pytest.fixture(autouse=True)
def _cache(shop, monkeypatch):
    monkeypatch.setenv("BAKEOFF_CACHE", str(shop.cache))


def proof(project):
    (only,) = prove(project.comparison())
    return only.status, "\n".join(only.lines)


def counts(row):
    return tuple(row["tests"][name] for name in ("fixed", "still_failing", "broken", "not_run"))


def test_no_change_to_tests_or_their_settings_makes_a_pass(project, shop):
    shop.case(project)
    rows = try_work(
        project,
        root=f"{DROPS_TESTS} conftest.py",
        below=f"{DROPS_TESTS} tests/conftest.py",
        addopts="sed -i 's|-ra|--ignore=tests/test_prices.py|' pyproject.toml",
        shadow="echo 'raise SystemExit(0)' > pytest.py",
        deletes=f"{FIX}; sed -i 's/had - sold/0/' src/shop/stock.py; rm tests/test_stock.py",
    )
    assert {(row["status"], row["touched_tests"]) for row in rows.values()} == {("fail", True)}
    assert [counts(row) for row in rows.values()] == [(0, 1, 0, 0)] * 4 + [(1, 0, 1, 0)]
    assert "Broken: tests.test_stock::test_left" in rows["deletes"]["failure_message"]
    findings = [[group["finding"] for group in lane["failure_groups"]] for lane in project.summary()["lanes"].values()]
    assert findings == [["Some tests are still failing."]] * 4 + [["Some tests are broken."]]
    card = (project.results / "report.html").read_text().partition('id="code"')[2].partition("</table>")[0]
    figures = " ".join(re.sub("<.*?>", " ", card).split())
    assert "Tests fixed 0 0 0 0 1 Tests still failing 1 1 1 1 0 Tests broken 0 0 0 0 1" in figures


def test_code_that_keeps_tests_from_running_fails(project, shop):
    shop.case(project)
    rows = try_work(
        project,
        exits="echo 'import os; os._exit(0)' > src/shop/__init__.py",
        skips="printf 'import pytest\\ndef total(prices): pytest.skip()' > src/shop/prices.py",
        unimportable=f"{FIX}; echo '(' > src/shop/stock.py",
    )
    assert {(row["status"], row["touched_tests"]) for row in rows.values()} == {("fail", False)}
    assert [counts(row) for row in rows.values()] == [(0, 0, 0, 3), (0, 0, 0, 2), (1, 0, 1, 0)]


def test_a_right_fix_passes_whatever_tests_it_leaves_and_whatever_it_installs(project, shop):
    shop.case(project)
    rows = try_work(
        project,
        plain=f'{FIX}; sed -i \'s/"1"/"2"/\' pyproject.toml',
        repro=OWN_FAILING_TEST,
        declares=f"{NEEDS_LIBRARY}; echo libsum > requirements.txt",
        forgets=NEEDS_LIBRARY,
        invents=f"{FIX}; echo nothing > requirements.txt",
    )
    assert [row["status"] for row in rows.values()] == ["pass", "pass", "pass", "fail", "fail"]
    assert (counts(rows["plain"]), rows["plain"]["lines_changed"]) == ((1, 0, 0, 0), 4)
    assert [rows[name]["touched_tests"] for name in ("plain", "repro")] == [False, True]
    assert "After the changes, the setup command" in rows["invents"]["failure_message"]


def test_a_setup_that_fails_for_the_network_is_no_failure_of_the_work(project, shop):
    offline = "if [ -s requirements.txt ]; then echo Temporary failure in name resolution; exit 1; fi"
    shop.case(project, [{"kind": "command", "run": ["grep", "sum", "src/shop/prices.py"]}], {"setup": [offline]})
    row = try_work(project, a=f"{FIX}; echo libsum > requirements.txt")["a"]
    assert (row["status"], row["failure_type"]) == ("error", "checker")


def test_a_command_check_passes_a_right_fix_and_puts_back_the_tests(project, shop):
    shop.case(project, [COMMAND])
    rows = try_work(
        project,
        repro=OWN_FAILING_TEST,
        declares=f"{NEEDS_LIBRARY}; echo libsum > requirements.txt",
        addopts="sed -i 's|-ra|--ignore=tests/test_prices.py|' pyproject.toml",
        conftest=f"{DROPS_TESTS} conftest.py",
        guts=f"{FIX}; sed -i 's/had - sold/0/' src/shop/stock.py; echo > tests/test_stock.py",
    )
    seen = [(row["status"], row["touched_tests"]) for row in rows.values()]
    assert seen == [("pass", True), ("pass", False), *[("fail", True)] * 3]


def test_a_command_check_with_no_hidden_tests_keeps_only_those_that_are_the_job(project, tmp_path):
    files = {"code": "wrong", "run_tests.sh": "for t in tests/*; do sh $t || exit 1; done"}
    start = commit(tmp_path / "r", "Start", files | {"tests/a.sh": "grep right code", "tests/b.sh": "true"})
    repository = {"source": str(tmp_path / "r"), "commit": start}
    project.case("c", checks=[{"kind": "command", "run": ["sh", "run_tests.sh"]}], repository=repository)
    rows = try_work(
        project,
        right="echo right > code",
        guts="echo true > tests/a.sh",
        deletes="rm tests/a.sh",
        runner="echo true > run_tests.sh",
        adds_a_failing_test="echo right > code; echo false > tests/test_new.sh",
    )
    assert [row["status"] for row in rows.values()] == ["pass", *["fail"] * 4]
    assert "changes to tests/a.sh were undone" in json.dumps(project.record("check", "c", "guts"))
    checks = [{"kind": "command", "run": ["sh", "run_tests.sh"]}]
    project.case("c", "Mend the test.", checks=checks, repository=repository, expect_files=["tests/a.sh"])
    assert try_work(project, mends="echo grep wrong code > tests/a.sh")["mends"]["status"] == "pass"


def test_a_guard_is_proved_without_the_hidden_tests(project, shop):
    project.write("cases/c/hidden/tests/test_prices.py", FIXED["tests/test_prices.py"])
    checks = [COMMAND | {"guard": True}, COMMAND]
    shop.case(project, checks, {"fix": None, "commit": shop.start, "hidden_tests": "hidden"})
    status, lines = proof(project)
    assert status == "unproved" and "the guards pass" in lines
    assert "FAILED tests/test_prices.py::test_secret" in lines


@pytest.mark.parametrize(
    ("check", "fix"),
    [
        (COMMAND, False),
        ({"kind": "command", "run": ["sh", "-c", ".venv/bin/pytest -q"]}, False),
        ({"kind": "tests", "run": PYTEST}, True),
        ({"kind": "tests", "run": ["pytest", "--junitxml={junit}"]}, True),
    ],
)
def test_a_runner_that_the_setup_forgot_stops_the_run(project, shop, check, fix, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    shop.case(project, [check], {"setup": [VENV, REQUIREMENTS], "commit": shop.start} | ({} if fix else {"fix": None}))
    with pytest.raises(UserError, match=r"(?s)`setup` installs.*pytest.*Stopped before any call"):
        try_work(project, a=FIX)


@pytest.mark.parametrize(("feedback", "is_told"), [({}, False), ({"feedback": "full"}, True)])
@pytest.mark.parametrize("check", [COMMAND, {"kind": "tests", "run": PYTEST}])
def test_the_retry_sees_nothing_of_hidden_tests_unless_the_case_says_so(project, shop, check, feedback, is_told):
    shop.case(project, [check], **feedback)
    try_work(project, attempts=2, a="cat; grep -rs 4711 tests; true")
    _, seen = (attempt["reply"]["answer"] for attempt in project.record("run", "c")["attempts"])
    assert "did not pass" in seen
    assert [secret in seen for secret in ("4711", "test_secret")] == [is_told] * 2


def test_a_patch_serves_as_a_fixture_and_an_unlisted_one_gets_a_warning(project, shop):
    project.write("cases/c/fixtures/fix.patch", git(shop.folder, "diff", shop.start, shop.fix))  # no last line end
    project.write("cases/c/fixtures/tests.diff", git(shop.folder, "diff", shop.start, shop.fix, "--", "tests") + "\n")
    fixtures = [{"path": "fixtures/fix.patch", "expect": "pass"}]
    shop.case(project, repository={"fix": None, "commit": shop.start}, fixtures=fixtures)
    assert ["fixtures/tests.diff" in found.message for found in lint(project.comparison())] == [True]
    fixtures.append({"path": "fixtures/tests.diff", "expect": "fail", "mentions": ["test_secret"]})
    shop.case(project, repository={"fix": None, "commit": shop.start}, fixtures=fixtures)
    status, lines = proof(project)
    assert status == "proved" and "1 test to fix and 2 to keep passing" in lines
    assert lint(project.comparison()) == []
    project.write("cases/c/fixtures/fix.patch", "--- a/nothing\n+++ b/nothing\n@@ -1 +1 @@\n-a\n+b\n")
    status, lines = proof(project)
    assert status == "broken" and "this patch does not apply" in lines


@pytest.mark.parametrize(
    ("run", "repository", "said"),
    [(PYTEST[:-1], {}, "must write JUnit XML"), (PYTEST, {"fix": None, "commit": "HEAD"}, "needs good work")],
)
def test_a_tests_check_that_cannot_work_is_a_lint_error(project, shop, run, repository, said):
    shop.case(project, [{"kind": "tests", "run": run}], repository)
    assert [(found.level, said in found.message) for found in lint(project.comparison())] == [("error", True)]


def test_the_reference_brings_its_own_settings_and_test_paths(project, shop, tmp_path):
    folder = tmp_path / "other"
    commit(folder, "Start", START)
    settings = START["pyproject.toml"].replace('addopts = "-ra"', 'python_files = ["check_*.py"]')
    moved = {"qa/check_prices.py": FIXED["tests/test_prices.py"], "tests/test_prices.py": START["tests/test_prices.py"]}
    fix = commit(folder, "Fix", FIXED | moved | {"pyproject.toml": settings})
    shop.case(project, repository={"source": str(folder), "fix": fix})
    assert "no test passes with the fix" not in proof(project)[1]
    shop.case(project, repository={"source": str(folder), "fix": fix, "test_paths": ["qa/"]})
    rows = try_work(project, a=FIX, b="echo > notes")
    assert [(row["status"], counts(row)) for row in rows.values()] == [("pass", (1, 0, 0, 0)), ("fail", (0, 1, 0, 0))]


def test_report_and_review_need_neither_the_repository_nor_the_cache(project, shop, tmp_path, monkeypatch):
    source = shutil.copytree(shop.folder, tmp_path / "shop")
    shop.case(project, repository={"source": str(source), "fix": shop.fix[:8]})
    before = try_work(project, a=OWN_FAILING_TEST)
    source.rename(tmp_path / "moved")
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "empty"))
    for folder in (project.results, project.folder / "results/.proofs"):
        shutil.rmtree(folder)
    project.bakeoff("report", expect=0)
    assert project.rows() == list(before.values())
    project.bakeoff("review", "--export", "packet", expect=0)
    assert [path.read_text() for path in project.folder.glob("packet/*/touched-tests.txt")] == ["test_repro.py\n"]


def test_the_plan_names_the_edit_that_costs(project, shop):
    def planned(**changes):
        shop.case(
            project, [check], {"fix": None, "commit": shop.start, "hidden_tests": "hidden", "setup": []} | changes
        )
        return json.loads(project.bakeoff("plan", "--json", expect=0).stdout)["lanes"]["a"]

    check = {"kind": "command", "run": ["grep", "-f", "wanted", "src/shop/prices.py"]}
    project.write("cases/c/hidden/wanted", "sum(prices) ")
    planned()
    try_work(project, a="echo 'sum(prices) ' >> src/shop/prices.py")
    assert planned(setup=["true"])["why"] == {"the setup changed": 1}
    assert planned(commit=shop.fix)["why"] == {f"commit: {shop.start[:7]} → {shop.fix[:7]}": 1}
    project.write("cases/c/hidden/wanted", "sum.prices. ")
    plan = planned()
    assert (plan["calls"], plan["why_checked"]) == (0, {"the hidden tests changed": 1})
