"""Lanes of recorded free text, which only a review can tell apart."""

from support.logs import as_lines


def recorded(project, answers, **costs):
    """`answers` is by case and lane, and the first lane is the baseline."""
    cases = dict.fromkeys(case for case, _ in answers)
    project.write("cases/t/rows.jsonl", as_lines({"id": case} for case in cases))
    project.case("t", "Question {{ id }}", [], table="rows.jsonl", unchecked=True)
    rows = ({"id": c, "model": lane, "answer": text, "cost_usd": costs[lane]} for (c, lane), text in answers.items())
    project.write("answers.jsonl", as_lines(rows))
    lane = {"harness": "recorded", "answers": "answers.jsonl", "vouched": True}
    project.configure(lanes={name: {"model": name, **lane} for name in costs})
    project.run()


def half_alike(count, *lanes):
    return {(f"q{n}", lane): f"From {lane}" if n % 2 else "Alike" for n in range(count) for lane in lanes}
