import shutil

from bakeoff.installation import BUNDLE
from support.models import real_lane
from support.project import ROOT
from support.provider import Answer
from support.waiting import wait_until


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


def test_hosted_and_local_lanes_run_side_by_side_and_each_is_timed_by_its_own_calls(project, provider):
    hosted = project.lane("big", price={"input": 1000, "output": 0})
    project.configure(lanes={"hosted": hosted, "local": real_lane() | {"max_tokens": 8}}, attempts=1, concurrency=3)
    project.cases(4)

    def respond(call):
        """The first call lasts until the local lane has answered, which it must do meanwhile."""
        if call.number == 1:
            wait_until(lambda: any(project.results.glob("cells/*/local/1/run.json")), 0.05)
        return Answer("ok", delay=0.2)

    provider.respond = respond
    project.bakeoff("run", expect=1)
    hosted, local = project.summary()["lanes"].values()
    assert [(lane["scored"], lane["identity"]) for lane in (hosted, local)] == [(4, "match")] * 2
    assert hosted["timing"]["latency_s"]["minimum"] >= 0.2
    # That call also waited for the model to load, which is no part of the local answer's time.
    assert 0 < local["timing"]["latency_s"]["minimum"] < hosted["timing"]["latency_s"]["maximum"] - 0.2
    assert (hosted["provider_charge"], local["cost_per_accepted"]) == (0.04, None)


def test_a_real_model_cancels_an_order_through_the_examples_mcp_server(project):
    shop = ROOT / "docs/examples/shop"
    shutil.copytree(shop / "cases", project.folder / "cases")
    project.write("cases/orders/requests.csv", "id,request,cancelled\ncancel,Please cancel my order A1.,A1\n")
    project.configure(lanes={"a": real_lane("granite", shop)}, attempts=1)
    (row,) = project.run()
    assert (row["status"], row["identity"]) == ("pass", "match")
