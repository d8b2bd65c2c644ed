"""Pages in headless Chromium. conftest.py has the fixtures `browser` and `show`."""

import re
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Dialog, Page, Request, ViewportSize

from product import Outcome

WIDE, NARROW = ViewportSize(width=1280, height=720), ViewportSize(width=375, height=740)

Opener = Callable[[Path], Page]


def settle(page: Page) -> None:
    """Charts and tables fit themselves to their width, a frame after it changes."""
    page.evaluate("async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame); }")


def watch(browser: Browser, complaints: list[str]) -> Page:
    """A page that notes every console message, error, dialog, and request but for a document."""

    def note_dialog(dialog: Dialog) -> None:
        complaints.append("dialog")
        dialog.dismiss()

    def note_request(request: Request) -> None:
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            complaints.append(f"request: {request.url}")

    page = browser.new_page(viewport=WIDE)
    page.set_default_timeout(120_000)
    page.on("console", lambda message: complaints.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: complaints.append(f"error: {error}"))
    page.on("dialog", note_dialog)
    page.on("request", note_request)
    return page


def page_of(outcome: Outcome) -> Path:
    return Path(outcome.report["packet"]).with_name("report.html")


def use_every_control(page: Page) -> None:
    for choice in page.locator(".choices button").all():
        choice.dispatch_event("click")
        settle(page)
    page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
    assert not re.search(r"\bNaN\b|\bundefined\b|Infinity|\[object ", page.inner_html("main"))


def assert_fits(page: Page) -> None:
    """On a phone, with everything unfolded, nothing but the heatmap scrolls sideways or is cut off."""
    page.set_viewport_size(NARROW)
    page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
    settle(page)
    too_wide = """[...document.querySelectorAll('html, section, .scroll, .cell, .row, pre, .sides td')]
        .filter((each) => each.scrollWidth > each.clientWidth + 1)
        .map((each) => each.textContent.slice(0, 80))"""
    assert page.evaluate(too_wide) == []
    page.set_viewport_size(WIDE)


def copied_by(page: Page, button: str) -> str:
    """Presses the first such button, and pastes."""
    page.locator(button).first.press("Enter")
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("Control+V")
    return str(
        page.evaluate("((field) => (field.remove(), field.value))(document.querySelector('textarea'))")
    )
