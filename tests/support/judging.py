"""A scripted judge on the loopback provider, and a project that uses it."""

import json
import re

CRITERIA = ("quality", "correctness", "completeness", "instruction fidelity")


def shown(prompt, tag="answer"):
    """The text that a judge's prompt holds between that tag."""
    return re.search(rf"<({tag}-[0-9a-f]{{8}})>\n(.*)\n</\1>", prompt, re.DOTALL)[2]


def verdict(score, quote, criteria=CRITERIA, acceptable=True):
    scores = {name: {"quote": quote, "reason": f"Reason for {name}.", "score": score} for name in criteria}
    return json.dumps({"scores": scores, "acceptable": acceptable})


def fair(call, score=4):
    """A valid verdict on whatever rubric and answer the call holds."""
    criteria = re.findall(r'^  "(.*)": \{"quote"', call.prompt, re.MULTILINE)
    return verdict(score, shown(call.prompt)[:30], criteria)


def accepts(is_good):
    """A judge that gives full points to the answers that pass the test, and the fewest to the others."""

    def judge(call):
        good = is_good(shown(call.prompt))
        return json.dumps(json.loads(fair(call, 5 if good else 1)) | {"acceptable": good})

    return judge


def respond_with(provider, answers, judge=fair):
    """`answers` is by model: text, a reply, or a function of the call. The judge's model is `umpire`."""

    def respond(call):
        reply = judge if call.model == "umpire" else answers[call.model]
        return reply(call) if callable(reply) else reply

    provider.respond = respond


def judge_calls(provider):
    return [call for call in provider.calls if call.model == "umpire"]
