"""Real Chromium, and a service for it to visit."""

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.processes import program

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=20_000)


# Playwright keeps an event loop running in this thread, so it must be gone before other packages' tests.
@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="package")
def service(trained, tmp_path_factory):
    """Shared by the tests: each changes only users and items of its own, or puts things back."""
    with trained.copy(tmp_path_factory.mktemp("explorer") / "home").serve() as service:
        yield service


@pytest.fixture
def visit(browser):
    """Opens a page. A script error, a breach of the policy or a request to another host fails the test.

    With `clock`, the page's time can be skipped. `pictures` are the addresses elsewhere that it may load.
    """
    contexts, faults = [], []

    def visit(service, place="", clock=False, pictures=(), **options):
        permissions = ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(base_url=service.url, permissions=permissions, **options))
        page = contexts[-1].new_page()
        local = (f"{service.url}/", "data:", *pictures)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        if clock:
            page.clock.install()
        page.goto(f"{service.url}/{place}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
