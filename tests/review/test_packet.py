import csv
import getpass
import json
import re
import shutil
import sys

import openpyxl
import pytest

from bakeoff.errors import UserError
from bakeoff.review.items import Answers
from bakeoff.review.packet import export_packet
from bakeoff.review.scope import Selection, scope_of
from bakeoff.review.sheet import import_sheet
from bakeoff.store.marks import MarkedAnswers
from bakeoff.store.store import Store
from support.logs import says, user
from support.project import SAYS_OK
from support.provider import Raw

HEADER = "item,accepted,repair_minutes,note\n"


def screens(project, **selection):
    return scope_of(Answers(project.comparison()), Selection(**selection)).screens


def export(project, **selection):
    """The ids of the items, in the order of the sheet."""
    packet = project.folder / "packet"
    scope = scope_of(Answers(project.comparison()), Selection(**selection))
    export_packet(Store(project.evidence), scope, packet, with_checks=False)
    with (project.folder / "packet" / "marks.csv").open() as sheet:
        return [row["item"] for row in csv.DictReader(sheet)]


def answer(project, item):
    return (project.folder / "packet" / item / "answer.txt").read_text()


def passing(project):
    return [item for item in export(project) if "done" in answer(project, item)]


def bring_back(project, text, reviewer="first", name="filled.csv"):
    return import_sheet(project.comparison(), project.write(name, text), reviewer)


def stored(project):
    marks = MarkedAnswers(Store(project.evidence)).all
    return sorted((mark.accepted, mark.repair_minutes, mark.note) for mark in marks)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime) for path in folder.rglob("*") if path.is_file()}


def test_a_packet_goes_out_and_its_marks_change_the_results_with_no_call(answered, provider):
    said = answered.bakeoff("review", "--export", "packet", expect=0).said
    assert "bakeoff review --import packet/marks.csv" in said
    sheet = answered.folder / "packet" / "marks.csv"
    header, *rows = [line.split(",") for line in sheet.read_text().splitlines()]
    assert header[:4] == ["item", "accepted", "repair_minutes", "note"]
    next(row for row in rows if "Here" in answer(answered, row[0]))[1:3] = "no", "6"
    sheet.write_text("\n".join(map(",".join, [header, *rows])))

    said = answered.bakeoff("review", "--import", "packet/marks.csv", expect=0).said

    assert "Imported 1 mark." in said
    [marked] = [row for row in answered.rows() if row["human_accepted"] is not None]
    assert ("Here" in marked["answer"], marked["human_accepted"]) == (True, False)
    assert marked["repair_minutes"] == 6
    assert provider.new_calls() == 0


def test_nothing_in_a_packet_tells_the_lane_and_the_evidence_is_unchanged(answered):
    evidence = contents(answered.evidence)
    items = export(answered)
    packet = contents(answered.folder / "packet")
    assert sorted(path.name for path in (answered.folder / "packet").iterdir()) == sorted(
        [*items, "marks.csv", ".gitignore"]
    )
    everything = "".join(f"{path.relative_to(answered.folder)} {text}" for path, (text, _) in packet.items())
    runs = [answered.record("run", row["case"], row["lane"]) for row in answered.rows()]
    ids = [name[:10] for run in runs for name in (run["key"], run["attempts"][0]["id"])]
    assert not re.search("|".join(["heron", "otter", "acme", "zenith", *ids]), everything)
    assert len({time for path, (_, time) in packet.items() if path.name not in ("marks.csv", ".gitignore")}) == 1
    assert contents(answered.evidence) == evidence
    shutil.rmtree(answered.folder / "packet")
    assert export(answered) == items


def test_a_sample_is_of_single_differing_cases_with_either_lane_on_the_left(project, provider):
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    project.write("cases/t/rows.csv", "id,talk\n" + "".join(f"{n},{n // 10}\n" for n in range(40)))
    project.case("t", "{{ id }}", table="rows.csv", group_column="talk")
    provider.respond = lambda call: f"from {call.model}" if int(call.prompt) % 2 else "ok"
    project.run()

    def drawn(**selection):
        return [(one.case, [item.attempt.reply.answer for item in one.items]) for one in screens(project, **selection)]

    differing = drawn(sample=100)
    assert sorted(int(case.row_id) for case, _ in differing) == list(range(1, 40, 2))
    assert {tuple(answers) for _, answers in differing} == {("from a", "from b"), ("from b", "from a")}
    assert drawn(sample=5) == differing[:5] != drawn(sample=5, seed=1)
    assert len({case.sampling_unit for case, _ in differing[:5]}) > 1
    assert [answers for _, answers in drawn(everything=True)[20:]] == [["ok"]] * 20
    assert len(export(project, everything=True)) == 60


def test_a_packet_gives_a_conversation_and_its_tools_once(project, provider):
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    tools = [{"name": "refund", "description": "Pays an order back.", "parameters": {"type": "object"}}]
    for name in "one", "two":
        messages = [user(f"I am {name}."), says("And?"), user("Help.")]
        project.write(f"cases/{name}/case.yaml", json.dumps({"messages": messages, "tools": tools, "checks": SAYS_OK}))
    provider.respond = lambda call: f"from {call.model}"
    project.run()
    first, second, *_ = export(project)
    packet = project.folder / "packet"
    everything = " ".join(path.read_text() for path in packet.rglob("*") if path.is_file())
    assert [everything.count(text) for text in ("I am one.", "I am two.", "Pays an order back.")] == [1, 1, 1]
    named = re.findall(r"\.\./\S+", (packet / first / "assignment.md").read_text())
    assert [(packet / first / path).is_file() for path in named] == [True, True]
    assert second in (packet / first / "case.txt").read_text()
    assert (packet / "marks.csv").read_text().count("case-001") == 2


@pytest.mark.parametrize(("in_production", "delivered"), [(True, "ok"), (False, "?")])
def test_only_the_delivered_answer_is_reviewed_and_errors_are_not(project, provider, in_production, delivered):
    project.configure(lanes={"a": project.lane("a", resends=0)})
    project.cases(2, checks=[{"kind": "equals", "expected": "ok", "in_production": in_production}])
    provider.respond = lambda call: (
        Raw(503) if "c02" in call.prompt else "<think>hm</think>ok" if call.is_retry else "?"
    )
    project.run()
    assert [answer(project, item) for item in export(project)] == [delivered]


def test_files_are_masked_and_an_api_lane_has_the_same_ones_as_an_agent(project, provider):
    script = "open('out.txt','w').write('by kestrel-7'); open('kestrel-7.log','w'); open('KESTREL 7.log','w')"
    agent = {"model": "kestrel-7", "harness": "command", "command": [sys.executable, "-c", script]}
    project.configure(lanes={"a": project.lane("a"), "b": agent})
    project.case("one", checks=[{"kind": "regex", "pattern": "."}], expect_files=["out.txt"])
    project.write("cases/one/inputs/ledger.txt", "12")
    project.write("cases/one/rubric.md", "Be exact.")
    project.run()
    folders = [project.folder / "packet" / item for item in export(project)]
    assert {(folder / "files/out.txt").read_text() for folder in folders} == {"ok", "by [masked]"}
    names = {path.name for folder in folders for path in (folder / "files").iterdir()}
    assert names == {"out.txt", "[masked].log", "[masked]-2.log"}
    given = [(folders[0] / name).read_text() for name in ("assignment.md", "sources/ledger.txt", "rubric.md")]
    assert given == ["Question one", "12", "Be exact."]


def test_a_packet_holds_the_verdicts_of_the_checks_only_on_request(answered):
    answered.bakeoff("review", "--export", "packet", "--show-checks", expect=0)
    packet = answered.folder / "packet"
    assert len(list(packet.glob("*/checks.txt"))) == 6 and "failed" in (packet / "marks.csv").read_text()
    answered.bakeoff("review", "--export", "packet", expect=0)
    everything = " ".join(f"{path.name} {path.read_text()}" for path in packet.rglob("*") if path.is_file())
    assert "no idea" in everything and not re.search("check|pass|fail(?!ure_type)", everything)


def test_an_export_never_overwrites_marks(answered):
    export(answered)
    [item, other] = export(answered, sample=1)
    assert {path.name for path in (answered.folder / "packet").iterdir()} == {item, other, "marks.csv", ".gitignore"}
    for text in (f"{HEADER}{item},no,,\n", f"{HEADER}{item},,,to do\n", "my own file\n"):
        sheet = answered.write("packet/marks.csv", text)
        with pytest.raises(UserError, match="would overwrite"):
            export(answered)
        assert sheet.read_text() == text


@pytest.mark.parametrize(
    "sheet",
    [
        HEADER + "{0},yes,2.5,fine\n{1},no,,\n{2},,,\n",
        "\ufeffFriday\r\n\r\nItem;Accepted;Repair minutes;Note\r\n{0};WAHR;2,5;fine\r\n;;;\r\n{1};FALSCH;;\r\n",
        "note\taccepted\titem\trepair_minutes\nfine\t x \t{0}\t2.5 min\n\t0\t{1}\t-\n",
        HEADER + '{0},1,"2,5",fine\n{1},False\n{0},TRUE,2.50E+00,fine\n',
    ],
)
def test_a_sheet_is_read_as_people_save_it(answered, sheet):
    bring_back(answered, sheet.format(*passing(answered)))
    assert stored(answered) == [(False, None, ""), (True, 2.5, "fine")]


def test_a_workbook_is_read(answered):
    items, book = passing(answered), openpyxl.Workbook()
    for row in (HEADER.strip().split(","), [items[0].upper(), True, 2.5, "fine"], [items[1], 0], [items[2]]):
        book.active.append(row)
    book.save(answered.folder / "marks.xlsx")
    import_sheet(answered.comparison(), answered.folder / "marks.xlsx", "first")
    assert stored(answered) == [(False, None, ""), (True, 2.5, "fine")]


def test_every_bad_row_is_named_and_nothing_is_imported(answered):
    good, other, *_ = passing(answered)
    bad = {
        f"{other},maybe,,": '"maybe" is no verdict',
        f"{other},,5,": "minutes but no verdict",
        f"{other},x,,": "could mean yes or no",
        f"{other},yes,-3,": "not a number of minutes",
        f"{other},yes,nan,": "not a number of minutes",
        f'{other},yes,"1,500",': "thousands or a fraction",
        f"{other},yes,1.500,": "thousands or a fraction",
        f"{other},yes,{'9' * 400},": "more than the limit",
        f"{good},no,,": "Line 2 marks the same item differently",
        "item-123,yes,,": "no such item",
    }
    with pytest.raises(UserError, match=r"Nothing was imported\. Mend 10 rows") as refusal:
        bring_back(answered, HEADER + "\n".join([f"{good},✓,,", *bad]))
    for line, (said, message) in enumerate(zip(str(refusal.value).splitlines(), bad.values(), strict=False), 3):
        assert f"line {line} (" in said
        assert message in said
    assert stored(answered) == []


def test_an_accepted_failure_keeps_the_verdict_of_the_checks_beside_it(answered):
    [failed] = set(export(answered)) - set(passing(answered))
    bring_back(answered, f"{HEADER}{failed},yes,0,\n")
    row = answered.run()[-1]
    assert (row["checks"][0]["outcome"], row["human_accepted"]) == ("fail", True)


def test_a_second_import_doubles_nothing_and_a_second_reviewer_counts_apart(answered):
    first, second, *_ = passing(answered)
    sheet = f"{HEADER}{first},yes,4,\n{second},no,,\n"
    assert [bring_back(answered, sheet).saved for _ in range(2)] == [2, 0]
    named = answered.write("named.csv", f"item,accepted,reviewer\n{first},yes,second\n{second},no,\n")
    import_sheet(answered.comparison(), named, "login", named=False)
    answered.run()
    summary = answered.summary()
    assert sum(row["repair_minutes"] or 0 for row in answered.rows()) == 4
    [between] = [found for found in summary["agreements"] if found["between"] == "reviewers"]
    assert (between["raters"], between["answers"], between["kappa"]) == (["first", "second"], 2, 1)
    assert len(screens(answered, unreviewed=True)) == 2


def test_a_mark_stays_with_a_replaced_answer_and_never_reaches_another(answered, provider):
    sheet = HEADER + "".join(f"{item},no,,\n" for item in export(answered))
    answered.configure(round="later")
    provider.respond = lambda call: "done otherwise"
    answered.run()
    assert 'no longer stands in "trial": 6 rows' in bring_back(answered, sheet).notices[0]
    assert {row["human_accepted"] for row in answered.run()} == {None}
    answered.configure(round=None)
    assert {row["human_accepted"] for row in answered.run()} == {False}


def test_a_sample_is_exported_and_options_that_do_not_go_together_are_refused(answered):
    assert "Wrote 4 answers" in answered.bakeoff("review", "--export", "packet", "--sample", "2", expect=0).said
    assert "reads a whole sheet" in answered.bakeoff("review", "--import", "packet", "--sample", "2", expect=2).said


def test_a_review_before_any_run_says_what_to_do(project):
    project.cases(1)
    assert "Use `bakeoff run` first" in project.bakeoff("review", "--no-open", expect=2).said


def test_a_second_sheet_with_no_name_asks_for_one(answered):
    item = passing(answered)[0]
    for name, word in ("one.csv", "yes"), ("other.csv", "no"):
        answered.write(name, f"{HEADER}{item},{word},,\n")
    import_sheet(answered.comparison(), answered.folder / "one.csv", getpass.getuser(), named=False)

    assert "--reviewer NAME" in answered.bakeoff("review", "--import", "other.csv", expect=2).said
    assert stored(answered) == [(True, None, "")]
    answered.bakeoff("review", "--import", "other.csv", "--reviewer", "second", expect=0)
    assert stored(answered) == [(False, None, ""), (True, None, "")]
