"""The recommendation and the pictures in report.html, in a real browser."""

import pytest
from playwright.sync_api import expect

from bakeoff.reports.html import grid
from support.browser import PHONE, TABLES_FIT, accessibility_faults, scrolls_sideways
from support.orders import record, table
from support.serving import serving

ODD = "</script><img src=x onerror=alert(1)> & #1"


@pytest.fixture
def report(project, page):
    """small answers German spam with ham, and two rows with prose."""
    rows = [{"id": n, "language": ODD if n < 20 else "en", "truth": "ham" if n % 2 else "spam"} for n in range(100)]
    right = {row["id"]: row["truth"] for row in rows}
    project.write("cases/mail/rows.csv", table(rows))
    project.case("mail", "Mail {{ id }}", [{"kind": "label", "expected": "{{ truth }}"}], table="rows.csv")
    small = right | dict.fromkeys(range(20), "ham") | dict.fromkeys((21, 23), "It is fine")
    policies = {"english": {"route": "language", "to": {"en": "small"}, "otherwise": "big"}}
    lanes = {"big": (right, 0.01, 1), "small": (small, 0.001, 1)}
    record(project, lanes, slices=["language"], policies=policies, volume_per_month=100_000)
    project.run()
    page.goto((project.results / "report.html").as_uri())
    return page


def test_the_first_screen_leads_with_the_recommendation_and_the_plot_has_the_policies(report):
    expect(report.locator("#recommendation h2")).to_have_text(
        "Switch from big to the policy english, and save about $720 a month"
    )
    assert report.locator(".large").all_inner_texts() == ["$720 a month", "2 points behind", "95% sure"]
    for part in "#recommendation", "#figures", "#lanes", "#plot-scatter", "#answer .leads":
        expect(report.locator(part)).to_be_in_viewport(ratio=1)
    assert report.locator("#lanes td:nth-last-child(3)").all_inner_texts() == ["$1,000", "$100", "$280"]
    big, small, english = (one.bounding_box() for one in report.locator("#plot-scatter .point circle").all())
    assert small["x"] < english["x"] < big["x"] and big["y"] < english["y"] < small["y"]
    assert accessibility_faults(report) == []
    expect(report.locator("#plot-difference")).to_contain_text("english")
    report.set_viewport_size(PHONE)
    assert not scrolls_sideways(report)
    report.wait_for_function(TABLES_FIT)


def test_the_dashboard_gives_the_recommendation_and_the_policies(report, project):
    with serving(project, "serve") as served:
        report.goto(served.url)
        expect(report.locator(".run .headline")).to_contain_text("Switch from big to the policy english")
        report.set_viewport_size(PHONE)
        report.get_by_role("link", name="Decision").click()
        report.wait_for_function(TABLES_FIT)
        report.goto("about:blank")


def test_a_picture_opens_its_own_cases_in_a_report_that_leaves_some_out(report, project, monkeypatch):
    monkeypatch.setattr(grid, "MOST_BYTES", 12_000)
    (project.results / "report.html").unlink()
    project.run()
    report.reload()
    expect(report.locator("#left-out")).to_be_visible()
    report.locator(".failure-groups").get_by_role("link", name="2 results").click()
    expect(report.locator("#grid tbody th")).to_contain_text(["mail/21", "mail/23"])
    report.locator("#answer").get_by_role("link", name="2 cases lost").click()
    expect(report.locator("#set")).to_contain_text("cases that english lost")
    expect(report.locator("#grid tbody th")).to_contain_text(["mail/21", "mail/23"])


def test_a_slice_a_square_and_a_group_of_failures_open_their_cases(report):
    def opens(link, numbers):
        link.click()
        names = report.locator("#grid tbody th")
        expect(names).to_have_count(len(numbers))
        assert [text.split()[0] for text in names.all_inner_texts()] == [f"mail/{n}" for n in numbers]
        expect(report.locator("#set")).to_be_in_viewport()

    worst = report.locator(".slice").first
    expect(worst).to_contain_text(ODD)
    expect(worst).to_contain_text("small 50% against 100%, worse")
    opens(worst, range(20))
    opens(report.locator(".confusion", has_text="small: label").locator(".miss a", has_text="10"), range(0, 20, 2))
    opens(report.locator(".failure-groups").get_by_role("link", name="2 results"), [21, 23])
    report.locator("#set").click()
    expect(report.locator("#shown")).to_contain_text("100 cases")
    report.locator(".failure-groups").get_by_role("link", name="mail/21").click()
    expect(report.locator("#detail")).to_contain_text("It is fine")
