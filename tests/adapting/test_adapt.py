"""`bakeoff adapt`, against a mock whose cheap model is right only once it is told the form of the answer."""

import csv
import re

import pytest
import yaml

from bakeoff.decision.policy_search import is_held_out
from support.logs import import_records, logged, system, used, user
from support.provider import Answer, Raw
from support.rollouts import command

HINT = "Give the queue alone."
PROMPT = "Sort this ticket.\n\n{{ text }}\n\nQueue:"
CONFIG = """\
name: trial  # ours
cases: [cases]
attempts: 1
margin: 0.2
sandbox: "off"
lanes:
  # what we pay for today
  big: {model: big, base_url: "URL", price: {input: 100, output: 0}}
  small:
    model: small  # a tenth of the price
    base_url: URL
    price: {input: 10, output: 0}

# the end
concurrency: 4
"""


def queue(n):
    return ("billing", "shipping")[n % 2]


def text_of(n):
    return f"Ticket {n}: my parcel number {7000 + n} has gone astray"


def is_writing(call):
    return call.prompt.startswith("A language model gets")


def with_hint(call):
    current = call.prompt.split("```")[1].strip("\n")
    return f"Here it is:\n```\n{HINT}\n{current}\n```"


def models(writer=with_hint, obeys=lambda n: True):
    def respond(call):
        sent = "\n".join(message["content"] for message in call.messages)
        if is_writing(call):
            return writer(call)
        n = int(re.search(r"Ticket (\d+)", sent)[1])
        is_right = call.model != "small" or (HINT in sent and obeys(n))
        usage = {"prompt_tokens": len(sent.split()), "completion_tokens": 1}
        return Answer(queue(n) if is_right else f"I would say {queue(n)} here", usage=usage)

    return respond


def tickets(project, count, **answers):
    rows = "".join(f"{n},{text_of(n)},{queue(n)}\n" for n in range(count))
    project.case("t", PROMPT, [{"kind": "equals", "expected": "{{ queue }}"}], table="rows.csv")
    project.write("cases/t/rows.csv", f"id,text,queue\n{rows}")
    project.provider.respond = models(**answers)
    return project.write("config/config.yaml", CONFIG.replace("URL", project.provider.url))


def held_out(project):
    return {int(case.row_id) for case in project.comparison().cases if is_held_out(case)}


def test_a_lane_goes_from_kept_out_to_recommended_and_exports(project, provider):
    config = tickets(project, 60)
    written, unseen = config.read_text(), held_out(project)
    project.run()
    assert project.summary()["recommendation"]["next_step"].endswith("bakeoff adapt small")
    provider.new_calls()

    done = command(project, "adapt", "small")
    assert provider.new_calls() == 60 + 1, "the answers to the best prompt are bought once, and so is the prompt"
    assert f"+{HINT} Sort this ticket." in done.said
    assert f"small had 0 of {len(unseen)} accepted, and small-adapted has {len(unseen)}." in done.said
    assert "The prompt of big was not tuned in turn" in done.said
    assert len(done.said[done.said.index("trial:") :].split()) <= 150
    [asked] = filter(is_writing, provider.calls)
    assert asked.model == "big" and "I would say" in asked.prompt
    assert unseen.isdisjoint(map(int, re.findall(r"Ticket (\d+)", asked.prompt)))
    assert [line for line in config.read_text().splitlines() if "#" in line] == re.findall(".*#.*", written)
    [entry] = yaml.safe_load((project.folder / "config/prompts/small-adapted.yaml").read_text())
    assert entry == {"role": "user", "before": PROMPT, "after": f"{HINT}\n{PROMPT}"}

    summary = project.summary()
    versus, lanes = summary["versus_baseline"]["small-adapted"], summary["lanes"]
    assert summary["recommendation"]["choice"] == "small-adapted"
    assert (versus["comparison"], versus["deciding"]["among"]) == ("operational-lane", 2)
    assert lanes["small-adapted"]["scored"] == len(unseen)
    assert lanes["small-adapted"]["cost"]["per_result"] == pytest.approx(lanes["small"]["cost"]["per_result"] + 4e-5)

    command(project, "adapt", "small")
    assert provider.new_calls() == 0

    command(project, "export")
    [hook] = project.results.glob("*.py")
    names = {}
    exec(hook.read_text().split("class Hook")[0].replace("from litellm", "# "), names)
    live = names["prompted"]("small-adapted", [user(PROMPT.replace("{{ text }}", "A new one"))])
    assert live == [user(f"{HINT}\nSort this ticket.\n\nA new one\n\nQueue:")]

    command(project, "report", "--no-text")
    assert HINT not in (project.results / "report-no-text.html").read_text()
    project.write("cases/t/prompt.md", "Route it: {{ text }}")
    assert "the prompt has changed since small-adapted was adapted" in command(project, "lint", expect=2).said


def test_a_prompt_that_only_fits_its_own_cases_earns_nothing(project, provider):
    tickets(project, 30)
    unseen = held_out(project)
    provider.respond = models(obeys=lambda n: n not in unseen)
    assert "did not carry over" in command(project, "adapt", "small").said
    summary = project.summary()
    assert (summary["recommendation"]["answer"], summary["lanes"]["small-adapted"]["rate"]) == ("keep", 0)
    assert {one["deciding"]["among"] for one in summary["versus_baseline"].values()} == {2}
    assert "adapt" not in (summary["recommendation"]["next_step"] or "")
    with (project.results / "score-sheet.csv").open() as sheet:
        rows = [row for row in csv.DictReader(sheet) if row["lane"] == "small-adapted"]
    assert [(row["accepted"], row["scored"]) for row in rows] == [("0", str(len(unseen)))]
    assert f"Not counted: {30 - len(unseen)} tuning cells." in command(project, "scoreboard").said


def test_the_writer_sees_the_few_failures_together(project, provider):
    tickets(project, 60)
    hard = sorted(set(range(60)) - held_out(project))[:4]
    told = models()
    provider.respond = lambda call: (
        next(
            (queue(n) for n in range(60) if n not in hard and text_of(n) in call.prompt and not is_writing(call)), None
        )
        or told(call)
    )
    command(project, "adapt", "small")
    [asked] = filter(is_writing, provider.calls)
    assert all(text_of(n) in asked.prompt for n in hard)


def fenced(text):
    return lambda call: f"```\n{text}\n```"


def quoting(call):
    return f"```\n{HINT} Such as for {re.search('number (7[0-9]+)', call.prompt)[1]}: {{{{ text }}}}\n```"


@pytest.mark.parametrize(
    ("writer", "said"),
    [
        (lambda call: "I cannot help with that.", 'gave no prompt, but "I cannot help with that."'),
        (fenced(HINT), "it has lost {{ text }}"),
        (fenced(f"{HINT} {PROMPT} {{{{ queue }}}}"), "nothing fills in {{ queue }}"),
        (fenced(f"{HINT} {PROMPT} {{queue}}"), "nothing fills in {queue}"),
        (quoting, 'it quotes a case ("70'),
        (fenced(f"Please. {PROMPT}"), "No gain: of 8 prompts tried"),
    ],
)
def test_without_a_good_prompt_nothing_changes_and_nothing_is_bought_again(project, provider, writer, said):
    config = tickets(project, 15, writer=writer)
    written = config.read_text()
    assert said in command(project, "adapt", "small", expect=1).said
    assert not any(HINT in call.prompt for call in provider.calls if not is_writing(call))
    provider.new_calls()
    assert said in command(project, "adapt", "small", expect=1).said
    assert (provider.new_calls(), config.read_text()) == (0, written)
    assert not list(project.results.glob("cells/*/*/small-adapted"))


def test_an_error_of_the_writer_is_said_and_the_next_try_goes_on(project, provider):
    tickets(project, 15, writer=lambda call: Raw(400))
    assert "it went wrong" in command(project, "adapt", "small", expect=2).said
    assert sum(map(is_writing, provider.calls)) == 1
    provider.respond = models()
    command(project, "adapt", "small")


def test_the_search_and_the_run_share_the_budget(project, provider):
    def spent(calls):
        return sum(len(call.prompt.split()) * {"big": 1e-4, "small": 1e-5}[call.model] for call in calls)

    tickets(project, 30)
    assert "budget was used up" in command(project, "adapt", "small", "--budget", "0.0001", expect=2).said
    assert provider.new_calls() == 1
    command(project, "adapt", "small", "--budget", "0.02")
    answers = [call for call in provider.calls[1:] if not is_writing(call)]
    assert 0.02 <= spent(answers) + 0.001 <= 0.02 + 0.0013, "the prompt cost $0.001, and the last call may pass it"
    assert project.summary()["recommendation"]["finishing_usd"] > 0


def test_a_logs_system_prompt_keeps_what_varies_by_request(project, provider):
    def prompt(n):
        return f"You sort tickets for Shop{n}, which pays us well.\nToday is 2026-03-04. Be brief.\nPlan: p{n % 3}"

    lines = [used(logged([system(prompt(n)), user(text_of(n))], queue(n)), 30, 1) for n in range(30)]
    project.folder = import_records(project.folder, lines, candidate=("small",), base_url=provider.url).folder
    config = yaml.safe_load((project.folder / "config/config.yaml").read_text())
    config["lanes"][next(iter(config["lanes"]))] = {"model": "gpt-4o", "logged": True}
    project.config = config
    project.configure(judge=None, early_stopping=None)
    provider.respond = models()
    assert "the lane itself" in command(project, "adapt", "small").said
    [entry] = yaml.safe_load((project.folder / "config/prompts/small-adapted.yaml").read_text())
    assert entry["before"] == (
        "You sort tickets for {{ part 1 }}, which pays us well.\nToday is {{ part 2 }}. Be brief.\nPlan: {{ part 3 }}"
    )
    assert [system(f"{HINT}\n{prompt(7)}"), user(text_of(7))] in [call.messages for call in provider.calls]


def test_a_lanes_system_prompt_opens_the_cases_own(project, provider):
    project.case("c", messages=[system("Be brief.")])
    project.configure(lanes={"a": project.lane("a", system="Say ok.")})
    project.run()
    assert provider.calls[0].body["messages"] == [system("Say ok.\n\nBe brief."), user("Question c")]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["smal"], 'There is no lane "smal"'), (["small", "--budget", "0"], "above 0"), (["small"], "Add cases")],
)
def test_what_cannot_be_adapted_is_refused_before_any_call(project, provider, arguments, said):
    tickets(project, 2)
    assert said in command(project, "adapt", *arguments, expect=2).said
    assert not provider.calls
