"""A report with no text, with a canary in every place that text can come from."""

import json
import re

from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark
from bakeoff.store.store import Store
from support.judging import fair
from support.orders import table
from support.provider import Answer, Raw, Use


def respond(call):
    if call.model == "umpire":
        return fair(call).replace("Reason for", "canaryreason")
    number, is_small = int(re.search(r"ask (\d+)", call.prompt)[1]), call.model == "small"
    if "tool" in call.prompt:
        return Answer(
            "canarytext",
            calls=[Use("canarytool" + "x" * (is_small and number == 1), {"canary@key": f"canary{is_small}"})],
        )
    if "json" in call.prompt:
        return json.dumps({"canary@field": "canaryvalue" + "x" * is_small, "canary@other": "canarysame"})
    if is_small and number == 0:
        return Raw(400, json.dumps({"error": {"message": "canaryerror"}}))
    return "canarygiven" if is_small and number % 3 == 1 else f"canarylabel{number % 2}"


def test_only_names_that_the_user_wrote_stay_and_the_file_stays_so(project, provider):
    def rows(count, **columns):
        made = [
            {"id": f"canaryid{n}", "n": n, "topic": f"canarytopic{n % 3 == 1}", "task_type": "canarytype"}
            for n in range(count)
        ]
        return table([row | {name: value(row["n"]) for name, value in columns.items()} for row in made])

    tools = json.dumps([{"name": "canarytool", "description": "canaryhelp", "parameters": {"type": "object"}}])
    calls = json.dumps([{"name": "canarytool", "arguments": {"canary@key": "canaryFalse"}}])
    fields = json.dumps({"canary@field": "canaryvalue", "canary@other": "canarysame"})
    for name, count, expected, kind, more in (
        ("labels", 150, lambda n: f"canarylabel{n % 2}", "label", {}),
        ("tool", 4, lambda n: calls, "tool_calls", {"tools": "tools.json"}),
        ("json", 4, lambda n: fields, "json", {}),
    ):
        project.write(f"cases/{name}/rows.csv", rows(count, right=expected))
        project.write(f"cases/{name}/tools.json", tools)
        project.write(f"cases/{name}/rubric.md", "- canarycriterion (1-5): canaryrubric")
        checks = [{"kind": kind, "name": f"my {name} check", "expected": "{{ right }}"}]
        project.case(name, f"canaryprompt {name} on {{{{ topic }}}}, ask {{{{ n }}}}", checks, table="rows.csv", **more)
    provider.respond = respond
    lanes = {
        name: project.lane(name, price={"input": usd, "output": usd}, resends=0)
        for name, usd in (("big", 9), ("small", 1))
    }
    project.configure(lanes=lanes, slices=["topic"], judge=project.lane("umpire"))
    project.run()
    attempt = project.record("run", "labels/canaryid2", "big")["attempts"][0]["id"]
    words = {"note": "canarynote", "failure_type": "canaryfault"}
    marks = [Mark(attempt=attempt, reviewer=f"canaryname{n}", at="", accepted=False, **words) for n in range(2)]
    save_marks(Store(project.evidence), marks)

    assert "report-no-text.html" in project.bakeoff("report", "--no-text", expect=0).said
    project.configure(volume_per_month=1000)
    project.run()
    whole, bare = ((project.results / name).read_text() for name in ("report.html", "report-no-text.html"))
    planted = "reason text tool @key @field error given label0 id2 topictrue type criterion prompt note fault name0"
    assert [word for word in planted.split() if f"canary{word}" not in whole.lower()] == []
    assert re.findall(".{0,60}canary.{0,20}", bare, re.IGNORECASE) == []
    assert all(words in bare for words in ("my json check", "By topic", "topic 2", "label 1", "labels/row ", "A month"))

    project.configure(report_text=False)
    project.run()
    for name in "report.html", "summary.json", "summary.md", "DECISION.md", "JUDGE.md", "junit.xml":
        assert re.findall(".{0,60}canary.{0,20}", (project.results / name).read_text(), re.IGNORECASE) == [], name
