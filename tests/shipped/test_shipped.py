"""The cases and configs that come with bakeoff."""

import re
import shutil

import pytest

from bakeoff.checks.base import Context
from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.config.loading import load_comparison, parse_comparison
from bakeoff.config.model import CASE_KINDS
from bakeoff.installation import BUNDLE
from bakeoff.preflight.lint import lint
from bakeoff.preflight.proofs import prove


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    for name in ("cases", "config"):
        shutil.copytree(BUNDLE / name, folder / name)
    return folder


def comparison_of(cases, project):
    lanes = {"one": {"harness": "local", "model": "lab/m"}, "two": {"harness": "local", "model": "lab/n"}}
    return parse_comparison({"name": "shipped", "cases": [cases], "lanes": lanes}, project, "config.yaml")


def failed(answer, case, comparison):
    return [
        result.name for result in check_output(Output(answer), Context(case, comparison)) if result.outcome != "pass"
    ]


def good_answer(case):
    return (case.folder / "fixtures/good/answer.txt").read_text(encoding="utf-8")


def test_every_case_is_proved_and_every_config_is_free_of_errors(copy):
    everything = comparison_of("cases", copy)
    proofs = prove(everything)
    assert len(proofs) == len(list(copy.glob("cases/**/case.yaml")))
    assert [proof for proof in proofs if proof.status != "proved"] == []
    assert lint(everything) == []
    configs = sorted(copy.glob("config/*.yaml"))
    assert len(configs) >= 3
    findings = [finding for path in configs for finding in lint(load_comparison(copy, [path]))]
    assert [finding for finding in findings if finding.level == "error"] == []


def test_the_demo_covers_every_kind_of_case_and_says_what_it_proves(copy):
    demo = load_comparison(copy)
    assert {case.kind for case in demo.cases} == set(CASE_KINDS)
    assert "only proves the plumbing" in demo.note
    assert all(re.fullmatch("[0-9a-f]{40}", lane.revision) for lane in demo.lanes)


@pytest.mark.parametrize("language", ["en", "de"])
class TestOlympiad:
    @pytest.fixture
    def bundle(self, copy, language):
        return comparison_of(f"cases/olympiad/{language}", copy)

    def test_it_has_eight_disciplines_with_two_criteria_each_and_gives_credit(self, bundle):
        assert len({case.task_type for case in bundle.cases}) == len(bundle.cases) == 8
        readme = (bundle.cases[0].folder.parent / "README.md").read_text(encoding="utf-8")
        assert "doi:10.5281/zenodo.21899816" in readme
        for case in bundle.cases:
            assert len(re.findall(r"^## .+ \(0-2\)\n\n- 0: .+\n- 1: .+\n- 2: .+$", case.rubric, re.MULTILINE)) == 2
            assert [(each.minimum, each.maximum) for each in parse_rubric(case.rubric).criteria] == [(0, 2), (0, 2)]
            assert f"`{case.name}`" in readme

    def test_each_check_fails_when_its_own_line_is_wrong_and_only_then(self, bundle):
        for case in bundle.cases:
            reasoning, _, ending = good_answer(case).rstrip().rpartition("\n\n")
            *line_checks, length_check = case.checks
            for line, check in zip(ending.splitlines(), line_checks, strict=True):
                label = line.partition(":")[0]
                assert f"\n{label}: <" in case.prompt
                assert failed(f"{reasoning}\n\n{ending.replace(line, f'{label}: 77')}", case, bundle) == [check.name]
            assert failed(ending, case, bundle) == [length_check.name]

    def test_repeating_the_prompt_earns_no_result_line(self, bundle):
        for case in bundle.cases:
            assert failed(case.prompt, case, bundle) == [check.name for check in case.checks[:-1]]

    @pytest.mark.parametrize("form", [r"**\1:** \2.", r"- **\1**: \2", r"\1: **\2**  ", r"### \1: `\2`"])
    def test_markdown_around_a_result_line_does_not_matter(self, bundle, form):
        for case in bundle.cases:
            answer, lines = re.subn(r"(?m)^([A-Z0-9 ]+): (.+)$", form, good_answer(case))
            assert (lines, failed(answer, case, bundle)) == (len(case.checks) - 1, [])
