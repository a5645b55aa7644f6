"""A table of orders whose recorded answers are written as one letter each, for tests of slices and policies."""

import csv
import io

# Right; right in other letters; wrong but well formed; malformed, which production's check catches.
# Any other letter is a missing answer.
ANSWERS = {"p": "order 7", "q": "Order 7", "w": "order 8", "m": "no idea"}
CHECKS = [
    {"kind": "regex", "name": "form", "pattern": r"^[Oo]rder \d+$"},
    {"kind": "equals", "name": "key", "expected": "{{ order }}", "ignore_case": True},
]


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def record(project, lanes, **config):
    """`lanes` maps a name to its answers by row id, its price and its seconds. The first is the baseline."""
    rows = [
        {"id": row, "model": name, "answer": answer, "cost_usd": usd, "duration_s": seconds}
        for name, (answers, usd, seconds) in lanes.items()
        for row, answer in answers.items()
    ]
    project.write("answers.csv", table(rows))
    recorded = {"harness": "recorded", "answers": "answers.csv", "vouched": True}
    project.configure(lanes={name: {"model": name, **recorded} for name in lanes}, **config)


def orders(project, lanes, columns=None, **config):
    """`lanes` maps a name to its letters, price and seconds; `columns` maps a name to each row's value."""
    count = len(next(iter(lanes.values()))[0])
    own = columns or {}
    rows = [
        {"id": n, "text": f"Mail {n}", "order": ANSWERS["p"], **{name: own[name][n] for name in own}}
        for n in range(count)
    ]
    project.write("cases/orders/rows.csv", table(rows))
    project.case("orders", "Find the order in: {{ text }}", CHECKS, table="rows.csv")
    answered = {
        name: ({n: ANSWERS[letter] for n, letter in enumerate(letters) if letter in ANSWERS}, *rest)
        for name, (letters, *rest) in lanes.items()
    }
    record(project, answered, **config)


def summary_of(project):
    project.run()
    return project.summary()


def missing(decided):
    """The gates that keep a lane or policy from earning the work."""
    return [gate["name"] for gate in decided["gates"] if not gate["met"] and gate["guards"] != "default"]
