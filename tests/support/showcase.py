"""One comparison that has every part of a report: prices, errors, a mismatch, retries, files, marks and a judge."""

import json

from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark
from bakeoff.store.store import Store
from support.judging import fair, shown
from support.provider import Answer, Raw

HOSTILE = '</script><script>alert(1)</script><img src="x" onerror="alert(2)"><!-- {{ 7*7 }} =1+1'
# In every prompt, answer, file, note and provider's message, and in nothing else.
PRIVATE = "Zanzibar"
CASES = {
    "all-pass": ("refunds", "ordinary"),
    "cut-off": ("refunds", "hard"),
    "hostile": ("letters", "ugly"),
    "outage": ("letters", "ordinary"),
    "rejected": ("letters", "ordinary"),
    "rescued": ("refunds", "changed-constraint"),
    "wrong": ("refunds", "hard"),
}
RIGHT = f"Dear customer in {PRIVATE}, your refund of 12.50 is approved and will arrive on Monday."
WRONG = f"Dear customer in {PRIVATE}, your refund of 12.80 is declined and will arrive on Monday."
AGENT = f"""
from pathlib import Path
Path("letter.txt").write_text("A letter to {PRIVATE}\\n<b>signed</b>")
Path("seal.png").write_bytes(bytes(range(256)))
print({RIGHT!r})
"""


def _respond(call):
    if call.model == "umpire":
        if '"winner"' in call.prompt:
            return json.dumps({"winner": "tie", "reason": f"Both write to {PRIVATE}."})
        return fair(call, 4 if "approved" in shown(call.prompt) else 2)
    case = call.prompt.split()[1]
    if call.model == "swapped-1":
        return Answer(RIGHT, model="other-9" if case == "wrong" else call.model)
    if call.model == "large-1":
        return RIGHT
    return {
        "cut-off": Answer(f"Dear customer in {PRIVATE}", finish="length"),
        "hostile": f"{RIGHT} {HOSTILE}",
        "outage": Raw(503, json.dumps({"error": {"message": f"Overloaded by {PRIVATE}"}})),
        "rescued": RIGHT if call.is_retry else WRONG,
        "wrong": WRONG,
    }.get(case, RIGHT)


def build_showcase(project):
    for name, (task_type, kind) in CASES.items():
        checks = [
            {"kind": "regex", "pattern": "approved"},
            {"kind": "number", "expected": "12.50", "extract": "of (.{5})", "in_production": True},
        ]
        project.case(name, f"Case {name} : answer the customer in {PRIVATE}.", checks, task_type=task_type, kind=kind)
    project.write("agent.py", AGENT)
    project.provider.respond = _respond
    shared = {"system": f"You work in {PRIVATE}.", "headers": {"x-team": "header-value"}, "resends": 0}
    project.configure(
        note="Letters from March.",
        job="answering refund requests",
        hourly_rate_usd=60,
        lanes={
            "large": project.lane("large-1", price={"input": 5000, "output": 15000}, **shared),
            "small": project.lane("small-1", price={"input": 500, "output": 900}, costs={"tools_usd": 0.4}, **shared),
            "swapped": project.lane("swapped-1", price={"input": 2000, "output": 5000}, **shared),
            "agent": {"model": "tool-1", "harness": "command", "command": ["python", "agent.py"]},
        },
        judge=project.lane("umpire", price={"input": 1, "output": 1}, head_to_head=True),
    )
    project.run()
    attempt = project.record("run", "rejected", "small")["attempts"][-1]["id"]
    minutes = {"review_minutes": 0.5, "repair_minutes": 2}
    mark = Mark(attempt=attempt, reviewer="first", at="2026-01-01", accepted=False, note=f"Not {PRIVATE}.", **minutes)
    save_marks(Store(project.evidence), [mark])
    project.run()
    return project
