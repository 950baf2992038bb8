"""Chromium, signed in to a Daemon's console."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 375, "height": 760}
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def sign_in(browser, daemon, **options):
    """A page of a new profile. Its `faults` are script errors and breaches of the policy."""
    context = browser.new_context(**{"viewport": DESKTOP, "base_url": daemon.url} | options)
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("console", lambda it: "Security Policy" in it.text and page.faults.append(it.text))
    page.goto(daemon.post("/v1/login")["url"])
    return page


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()
