"""bakeoff docs"""

from playwright.sync_api import expect

from support.browser import PHONE, accessibility_faults, scrolls_sideways
from support.project import ROOT
from support.serving import serving


def test_every_page_is_listed_and_one_is_printed_as_it_is(project):
    listed = [line.split()[0] for line in project.bakeoff("docs", expect=0).stdout.split("\n\n")[0].splitlines()]
    assert {page.stem for page in ROOT.glob("docs/*.md")} | {"roles/race-referee.en"} < set(listed)
    assert project.bakeoff("docs", "docs/Judge.md", expect=0).stdout == (ROOT / "docs/judge.md").read_text()
    assert 'did you mean "glossary"' in project.bakeoff("docs", "glosary", expect=2).said


def test_the_manual_can_be_read_in_a_browser_and_shows_nothing_else(project, page):
    with serving(project, "docs", "config") as served:
        page.set_viewport_size(PHONE)
        page.goto(served.url)
        assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)
        page.get_by_role("link", name="plays the user").click()
        expect(page.get_by_role("heading", name="A simulated user")).to_be_in_viewport()
        page.get_by_role("link", name="Contents").click()
        assert page.locator("article img").first.evaluate("async image => (await image.decode(), image.naturalWidth)")
        for path in ("pyproject.toml", "docs/%2e%2e/pyproject.toml", "docs/none.md"):
            assert served.client.get(f"/read/{path}").status_code == 404
