"""The files that a `tests` check reads: JUnit reports, and settings that share a file with others."""

import json
import tomllib
from xml.etree.ElementTree import Element, SubElement, tostring

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.checks.junit import NoReport, read_junit
from bakeoff.checks.shared_settings import parts_of, with_test_settings
from bakeoff.config.suite_files import SuiteFiles, is_suite_file

MARKS = {"passed": "system-out", "failed": "failure", "skipped": "skipped"}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.text("ab<&é", min_size=1, max_size=2), st.sampled_from(list(MARKS)))))
def test_every_test_is_read_once_whatever_its_name_and_the_order(tmp_path_factory, tests):
    folder, read = tmp_path_factory.mktemp("junit"), []
    for order in (tests, tests[::-1]):
        suite = Element("testsuite", name="pytest")
        for name, outcome in order:
            SubElement(SubElement(suite, "testcase", classname="c", name=name), MARKS[outcome])
        (folder / "junit.xml").write_bytes(tostring(suite))
        read.append(read_junit(folder / "junit.xml", folder).tests)
    assert read[0] == read[1] and sorted(read[0].values()) == sorted(outcome for _, outcome in tests)


def test_a_folder_of_reports_is_read_and_a_cut_one_or_a_link_out_is_not(tmp_path):
    (folder := tmp_path / "scratch/junit.xml").mkdir(parents=True)
    (tmp_path / "outside").write_text('<testsuite><testcase name="x"/></testsuite>')
    (folder / "link.xml").symlink_to(tmp_path / "outside")
    with pytest.raises(NoReport, match="no JUnit file"):
        read_junit(folder, folder.parent)
    (folder / "a.xml").write_text(
        '<testsuite name="A"><testcase classname="A" name="t"><error/></testcase></testsuite>'
    )
    assert read_junit(folder, folder.parent).tests == {"A::t": "failed"}
    (folder / "b.xml").write_text("<testsuite><testc")
    with pytest.raises(NoReport, match="cannot be read"):
        read_junit(folder, folder.parent)


@pytest.mark.parametrize(
    "own",
    [
        '[project]\nname = "new"\n',
        '[tool.pytest.ini_options]\r\naddopts = [\r\n  "--ignore=x",\r\n]\r\n[project]\r\nname = "new"\r\n',
        '[project]\nname = "new"\n[tool.pytest]\naddopts = ["-k", "x"]',
    ],
)
def test_the_references_pytest_settings_take_the_place_of_the_works(own):
    reference = b'[project]\nname = "old"\n[tool.pytest.ini_options]\naddopts = "-ra"\n'
    assert tomllib.loads(with_test_settings("pyproject.toml", own.encode(), reference).decode()) == {
        "project": {"name": "new"},
        "tool": {"pytest": {"ini_options": {"addopts": "-ra"}}},
    }


@pytest.mark.parametrize("own", [b'tool.pytest.ini_options.addopts = "--ignore=x"', b"not toml", b"tool = 1"])
def test_a_file_whose_settings_cannot_be_parted_gives_way_to_the_references(own):
    assert with_test_settings("pyproject.toml", own, b"[project]\n") == b"[project]\n"


def test_the_same_holds_for_setup_cfg_and_package_json():
    mended = with_test_settings("setup.cfg", b"[tool:pytest]\naddopts = -k x\n[metadata]\nname = new\n", b"")
    assert parts_of("setup.cfg", mended) == parts_of("setup.cfg", b"[metadata]\nname = new\n")
    own = json.dumps({"type": "module", "jest": {}, "scripts": {"test": "true", "posttest": "x", "build": "b"}})
    mended = with_test_settings("package.json", own.encode(), b'{"scripts": {"test": "jest"}}')
    assert json.loads(mended) == {"type": "module", "scripts": {"build": "b", "test": "jest"}}


def test_test_paths_add_to_the_usual_names_and_take_from_them():
    names = [
        "a/tests/data.csv",
        "a/b_test.go",
        "a/b.spec.ts",
        "qa/x.py",
        "lib/test/client.py",
        "latest.py",
        "a/pytest.py",
    ]
    assert [is_suite_file(name) for name in names] == [True, True, True, False, True, False, False]
    assert [is_suite_file(name, ["qa/", "!lib/test/"]) for name in names[3:5]] == [True, False]


A_TEST = "const { test } = require('node:test')\ntest('works', () => {})\n"


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        (
            {
                "index.js": "require('./lib/spec/openapi')",
                "lib/spec/openapi/index.js": "assert(1)",
                "lib/spec/a.json": "",
            },
            {"test/spec/openapi/index.js": A_TEST, "test/helper.js": "", "lib/spec/beside.test.js": A_TEST},
        ),
        ({"lib/spec/loaded_by_name.js": "module.exports = 1"}, {"spec/a_spec.rb": "", "spec/helper.rb": ""}),
        (
            {"web/core.py": "from web.test import (\n  client)", "web/test/client.py": "assert 1"},
            {"web/tests/helpers.py": "", "web/tests/checks.py": "def test_a(): 1", "tests/utils.py": ""},
        ),
        ({"web/a.py": "from .test_mode import on", "web/test_mode.py": "on = 1"}, {"web/test_a.py": "import a"}),
        ({"app.ts": "import api from './spec/api.json'", "spec/api.json": ""}, {"e2e/data.json": ""}),
        (
            {"app.py": "import tests.helpers", "bench/speed.js": "require('../lib/test/data')"},
            {"tests/helpers.py": "", "tests/test_a.py": "", "lib/test/data.js": "", "lib/test/a.js": A_TEST},
        ),
        ({"run.sh": ""}, {"tests/old": "true", "src/test/java/Util.java": "", "src/a/test/input.json": ""}),
    ],
)
def test_a_file_is_a_test_by_what_the_repository_shows(code, tests):
    files = code | tests
    suite = SuiteFiles(files, lambda name: files[name].encode())
    assert {name for name in files if name in suite} == set(tests)
    assert [name in suite for name in ("new/spec/a.js", "new/spec/conftest.py", "tests/new.py")] == [False, True, True]


def report_of(folder, *cases, around="<testsuites><testsuite>{}</testsuite></testsuites>"):
    (folder / "junit.xml").write_text("\n".join(map(around.format, cases)))
    return read_junit(folder / "junit.xml", folder)


@pytest.mark.parametrize(
    ("names", "failure", "error"),
    [
        ('name="t.a"', '<error message="collection failure">E   SyntaxError: bad</error>', "SyntaxError: bad"),
        ('name="test_a"', "<error>  def test_a(mocker):\nE     fixture 'mocker' not found</error>", "fixture 'mocker'"),
        ('name="test_a"', "<failure message=\"ModuleNotFoundError: No module named 'x'\"/>", "named 'x'"),
        ('name="test/a.test.mjs"', "<failure message=\"Cannot find package 'x' imported\"/>", "package 'x'"),
        ('classname="Test suite failed to run" name="a"', "<error>  Cannot find module 'x'</error>", "module 'x'"),
        ('name="test_a"', '<failure message="assert 0">  # ModuleNotFoundError: no\nE  assert 0</failure>', None),
        ('name="loads a.js"', '<failure message="1 !== 2"/>', None),
    ],
)
def test_a_test_that_cannot_start_is_told_from_one_that_fails(tmp_path, names, failure, error):
    unloaded = report_of(tmp_path, f"<testcase {names}>{failure}</testcase>").unloaded
    assert [error in said for said in unloaded.values()] == [True] * bool(error)


def test_cargo_prints_a_report_for_each_test_program(tmp_path):
    around = '<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="test">{}</testsuite></testsuites>'
    report = report_of(tmp_path, '<testcase name="a"/>', "", '<testcase name="b"><failure/></testcase>', around=around)
    assert report.tests == {"a": "passed", "b": "failed"}
