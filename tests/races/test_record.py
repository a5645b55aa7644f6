import pytest

from bakeoff.config.model import RecordedAnswer
from bakeoff.errors import UserError
from bakeoff.races.recording import find_cell, record_answer, record_verdict
from support.judging import judge_calls, respond_with, shown, verdict


@pytest.fixture
def with_chat(project):
    project.case("c1")
    project.configure(lanes={"a": project.lane("a"), "chat": {"model": "m-chat", "harness": "recorded"}})
    return project


def file_answer(project, lane, text, replace=False):
    comparison = project.comparison()
    record_answer(find_cell(comparison, None, lane, 1), RecordedAnswer(text), comparison, replace=replace)


def file_verdict(project, text, replace=False):
    comparison = project.comparison()
    record_verdict(find_cell(comparison, None, "a", 1), text, "my agent", comparison, replace=replace)


def test_an_answer_by_hand_is_checked_and_judged_like_any_other(with_chat, provider):
    respond_with(provider, {"a": "ok"})
    with_chat.configure(judge=with_chat.lane("umpire"))
    assert [row["judge_status"] for row in with_chat.run()] == ["refused"] * 2
    with_chat.write("answer.txt", "\ufeffno")
    words = ["--lane", "chat", "--answer-file", "answer.txt", "--duration-s", "12.5", "--cost-usd", "0.02"]
    said = with_chat.bakeoff("record", *words, expect=0).said
    assert "Its checks: fail" in said and "To have it judged: bakeoff run" in said and not judge_calls(provider)
    row = with_chat.run()[1]
    found = [row[key] for key in ("evidence", "identity", "answer", "duration_s", "provider_charge", "judge_status")]
    assert found == ["manual", "unverified", "no", 12.5, 0.02, "judged"]
    file_answer(with_chat, "chat", "ok")
    row = with_chat.run()[1]
    assert (row["status"], row["provider_charge"], len(judge_calls(provider))) == ("pass", None, 3)


def test_a_live_answer_is_displaced_only_on_request_and_no_key_is_filed(with_chat, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-long-secret")
    with_chat.configure(lanes={"a": with_chat.lane("a", api_key_env="MY_KEY")})
    with_chat.run()
    with pytest.raises(UserError, match="--replace"):
        file_answer(with_chat, "a", "mine")
    file_answer(with_chat, "a", "mine a-long-secret", replace=True)
    assert with_chat.run()[0]["answer"] == "mine [redacted]"
    assert len(list(with_chat.evidence.glob("cells/*/*/attempt.*.json"))) == 2


@pytest.mark.parametrize(
    ("case", "lane", "repeat", "why"),
    [
        ("c2", "a", 1, 'no case "c2"'),
        (None, None, 1, "a or chat"),
        (None, "cht", 1, "did you mean"),
        (None, "a", 2, "repeats: 1"),
    ],
)
def test_a_cell_that_does_not_exist_is_explained(with_chat, case, lane, repeat, why):
    with pytest.raises(UserError, match=why):
        find_cell(with_chat.comparison(), case, lane, repeat)


def test_an_agent_runs_a_race_files_an_answer_and_judges_it(bare, provider):
    provider.respond = lambda call: "Deep blue"
    words = ["--prompt-file", "q.md", "--models", "a,manual:m-chat", "--base-url", provider.url]
    assert "bakeoff record --race race-q --lane manual:m-chat" in bare.bakeoff("race", *words, expect=1).said
    record = ["record", "--race", "race-q", "--lane"]
    assert "is blocked" in bare.bakeoff(*record, "a", "--brief", expect=2).said
    bare.bakeoff(*record, "manual:m-chat", "--answer-file", "-", input="Red", stdin=None, expect=0)
    assert shown(bare.bakeoff(*record, "a", "--brief", expect=0).stdout) == "Deep blue"
    bare.write("verdict.json", verdict(4, "blue"))
    bare.bakeoff(*record, "a", "--verdict", "verdict.json", "--by", "my agent", expect=0)
    assert [row["judge_status"] for row in bare.rows()] == ["judged", "not_requested"]
    assert "Judged by my agent (filed by hand, not blind)" in (bare.results / "JUDGE.md").read_text()


def test_a_filed_verdict_is_held_to_the_judges_rules(project):
    project.case("c1")
    project.run()
    with pytest.raises(UserError, match="not in the answer"):
        file_verdict(project, verdict(4, "splendid"))
    assert project.run()[0]["judge_status"] == "not_requested"


def test_a_filed_verdict_takes_a_judges_place_only_on_request(project, provider):
    respond_with(provider, {"a": "ok"})
    project.case("c1")
    project.run()
    file_verdict(project, verdict(1, "ok"))
    project.configure(judge=project.lane("umpire"))
    project.run()
    assert project.record("judge", "c1")["judged_by"] == "umpire"
    with pytest.raises(UserError, match="--replace"):
        file_verdict(project, verdict(1, "ok"))
    file_verdict(project, verdict(1, "ok"), replace=True)
    project.run()
    assert project.record("judge", "c1")["judged_by"].startswith("my agent")
