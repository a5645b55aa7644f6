"""A comparison whose cases are conversations: a logged history with calls, and a simulated user with no prompt."""

from support.judging import fair
from support.provider import Answer, Use

GOAL = "You want order A1 cancelled."
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": {"type": "object"}}}]
_CALL = {"id": "call_1", "type": "function", "function": {"name": "get_order", "arguments": '{"id":"Z9"}'}}
HISTORY = [
    {"role": "system", "content": "You work for a shop."},
    {"role": "user", "content": "Where is Z9?"},
    {"role": "assistant", "tool_calls": [_CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "<b>lost</b>"},
    {"role": "assistant", "content": "It is lost."},
    {"role": "user", "content": "And A1?"},
]


def _respond(call):
    if call.model == "umpire":
        return fair(call)
    last = call.messages[-1]
    if call.model == "customer":
        return "###STOP###" if "Done" in last["content"] else "Please cancel it."
    return "Done." if last["role"] == "tool" else Answer("Let me look.", calls=[Use("get_order", {"id": "A1"})])


def build_conversations(project):
    checks = [{"kind": "contains", "expected": "Done"}, {"kind": "python", "call": "checks.py:tone", "min_score": 0.5}]
    project.case("logged", checks=[{"kind": "contains", "expected": "look"}], messages=HISTORY, tools=TOOLS)
    project.case("played", checks=checks, user=GOAL, tools=TOOLS, tool_results={"get_order": "packing"})
    project.write("cases/played/checks.py", "def tone(output):\n    return 0.75 * ('Done' in output.answer)\n")
    for prompt in project.folder.glob("cases/*/prompt.md"):
        prompt.unlink()
    project.configure(user=project.lane("customer"), judge=project.lane("umpire"), attempts=1)
    project.provider.respond = _respond
    project.run()
    return project
