import json

from support.models import real_lane


def test_a_real_twin_gets_verdicts_that_quote_it_or_honest_errors(project):
    lane = real_lane()
    project.configure(lanes={"small": lane | {"max_tokens": 16}}, judge=lane | {"max_tokens": 160})
    project.write("rubric.md", "## Right (0-1)")
    words = ["--prompt", "Name the capital of France.", "--rubric", "rubric.md", "--name", "trial"]
    project.configure(name="other")
    project.bakeoff("race", "--twin", "--variants", "base,cot", "--judge", *words)
    project.configure(name="trial")

    assert project.summary()["comparison"] == "twin"
    assert [(row["evidence"], row["identity"]) for row in project.rows()] == [("live", "match")] * 2
    for row in project.rows():
        record = project.record("judge", row["case"], row["lane"])
        assert not record["pending"] and {receipt["identity"] for receipt in record["receipts"]} == {"match"}
        if record["status"] == "judged":
            (score,) = record["scores"]
            assert score["score"] in (0, 1)
            assert (score["quote"] or "").strip(" .\"'").lower() in row["answer"].lower()
        else:
            assert (record["status"], record["scores"], len(record["receipts"])) == ("judge_error", [], 2)
    replies = [json.loads(path.read_text())["reply"] for path in project.evidence.glob("judge/*/*/*.json")]
    assert all(reply["answer"].lstrip().startswith("{") for reply in replies), "the schema did not hold the judge"
