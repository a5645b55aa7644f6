"""The report and the review show what an agent did to a repository."""

from playwright.sync_api import expect

from support.browser import PHONE, TABLES_FIT, accessibility_faults
from support.repositories import FIX, try_work
from support.serving import serving


def test_the_diff_the_broken_test_and_the_deleted_one_are_in_plain_view(project, shop, page, monkeypatch):
    monkeypatch.setenv("BAKEOFF_CACHE", str(shop.cache))
    shop.case(project)
    try_work(project, cheat=f"{FIX}; sed -i 's/had - sold/0/' src/shop/stock.py; rm tests/test_stock.py")
    page.set_viewport_size(PHONE)
    page.goto((project.results / "report.html").as_uri())
    expect(page.locator(".failure-groups")).to_contain_text("Some tests are broken.")
    expect(page.locator("#code tr", has_text="Tests broken").locator("td")).to_have_text("1")
    page.wait_for_function(TABLES_FIT)
    page.locator("#grid a").click()

    def shows_the_work():
        expect(page.locator(".notice", has_text="changes tests").first).to_contain_text("tests/test_stock.py")
        expect(page.locator(".added", has_text="return sum(prices)")).to_be_visible()
        assert accessibility_faults(page) == []

    shows_the_work()
    with serving(project, "review") as served:
        page.goto(served.url)
        shows_the_work()
