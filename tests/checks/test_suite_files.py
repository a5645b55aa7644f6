"""The files that a `tests` check reads: JUnit reports, and settings that share a file with others."""

import json
import tomllib
from xml.etree.ElementTree import Element, SubElement, tostring

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.checks.junit import NoReport, read_junit
from bakeoff.checks.shared_settings import parts_of, with_test_settings
from bakeoff.config.suite_files import is_suite_file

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
        read.append(read_junit(folder / "junit.xml", folder))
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
    assert read_junit(folder, folder.parent) == {"A::t": "failed"}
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
