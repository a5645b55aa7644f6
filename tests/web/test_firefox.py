"""One walk through each page in Firefox. The details are tested in Chromium."""

import pytest

from support.firefox import started_firefox
from support.serving import serving
from support.waiting import wait_until

ESCAPE = "\ue00c"
FITS = "[...document.querySelectorAll('html, .scroll')].every(one => one.scrollWidth <= one.clientWidth)"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with started_firefox(tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture
def compared(project, provider):
    project.cases(2, checks=[{"kind": "contains", "expected": "approved"}])
    project.configure(lanes={name: project.lane(name) for name in "ab"}, attempts=1)
    provider.respond = lambda call: (
        f"Your **refund** is {'declined' if call.model == 'b' and 'c02' in call.prompt else 'approved'} today."
    )
    project.run()
    return project


def test_the_report_leads_from_the_verdict_to_a_diff(compared, firefox):
    firefox.goto((compared.results / "report.html").as_uri())
    firefox.click(".leads a")
    firefox.sees("#shown", "1 matching")
    firefox.click("#grid td:last-child a")
    firefox.sees("dialog ins", "declined")
    firefox.command("Refresh")
    firefox.sees("dialog del", "approved")
    firefox.type(ESCAPE)
    wait_until(lambda: firefox.evaluate("location.hash") == "#show=lost&only=b")
    firefox.command("SetWindowRect", width=500, height=800)
    wait_until(lambda: firefox.evaluate("innerWidth") <= 500 and firefox.evaluate(FITS))
    firefox.command("SetWindowRect", width=1280, height=800)


def test_a_review_keeps_typing_and_marks(compared, firefox):
    with serving(compared, "review") as served:
        firefox.goto(served.url)
        firefox.sees(".said mark", "declined")
        firefox.type("na rough one")
        firefox.command("Refresh")
        for number, keys in enumerate(["2", f"m2,5{ESCAPE}a"], 1):
            firefox.sees("#position", f"Case {number}")
            firefox.type(keys)
        firefox.sees("#end-title", "Every case is marked")
        marks = served.client.get("/marks").json()
        firefox.click("#finish")
        firefox.sees("#closing", "The report is up to date")
    first, second = (entry["answers"][0] for entry in marks["marks"].values())
    assert (first["accepted"], first["note"], second["repair_minutes"]) == (False, "a rough one", "2.5")


def test_the_dashboard_renews_itself_and_opens_the_decision(compared, firefox):
    with serving(compared, "serve") as served:
        firefox.goto(served.url)
        firefox.sees("[data-figure=done]", "4 of 4")
        compared.cases(3)
        compared.run()
        firefox.sees("[data-figure=done]", "6 of 6")
        firefox.click("a[href$='DECISION.md']")
        firefox.sees("article h1", "trial")
