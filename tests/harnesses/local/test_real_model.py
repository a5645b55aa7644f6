import shutil

from bakeoff.installation import BUNDLE
from support.models import real_lane


def test_a_converted_model_still_reads_and_writes_english(bench):
    """With a wrong tokenizer or wrongly ordered attention rows, it cannot copy a sentence."""
    sentence = "the 47 purple otters carried a lantern across the frozen harbour"
    reply = bench(prompt=f'Repeat this sentence exactly: "{sentence}"', **real_lane()).started().ask()
    assert sentence in reply.answer.lower()


def test_the_demo_cases_run_live_with_matching_receipts_and_are_not_bought_twice(project):
    shutil.copytree(BUNDLE / "cases/demo", project.folder / "cases")
    project.configure(lanes={"a": real_lane()}, attempts=1)
    rows = project.run()
    assert {(row["evidence"], row["identity"]) for row in rows} == {("live", "match")}
    assert {row["status"] for row in rows} == {"pass", "fail"}
    receipt = project.record("receipt", "order-number")["attempts"][0]
    assert (receipt["facts"]["quantization"], len(receipt["facts"]["weights_sha256"])) == ("Q8_0", 64)

    bought = sorted(project.evidence.rglob("*"))
    assert project.run() == rows
    assert sorted(project.evidence.rglob("*")) == bought
