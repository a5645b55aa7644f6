"""Pages in a real Chromium. A console error or a request that leaves the machine fails the test."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

WIDE = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 720}
TABLES_FIT = """() => [...document.querySelectorAll('.scroll')].every(
    one => !one.checkVisibility() || one.scrollWidth <= one.clientWidth)"""
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while Playwright is open, no other test in its thread can run an event loop."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched_page(chromium, **options):
    """Options are those of a browser context. A test that provokes an error takes it out of `page.problems`."""
    context = chromium.new_context(**{"viewport": WIDE} | options)
    page = context.new_page()
    page.problems = problems = []

    def refuse(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    context.route(lambda url: url.startswith("http") and urlsplit(url).hostname not in LOOPBACK, refuse)
    page.on("console", lambda message: message.type == "error" and problems.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: problems.append(f"script: {error}"))
    page.on("dialog", lambda dialog: (problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    try:
        yield page
    finally:
        context.close()
    assert problems == [], problems


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as watched:
        yield watched


def accessibility_faults(page):
    """axe-core's serious and critical findings on the page as it stands."""
    from axe_playwright_python.sync_playwright import Axe

    # With preload, axe fetches style sheets, which a strict content security policy logs as an error.
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    return [
        f"{violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
