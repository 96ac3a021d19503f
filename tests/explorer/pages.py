"""Reading the explorer's pages."""

import json
import os
import subprocess
from urllib.parse import urlencode

from playwright.sync_api import expect

from harness.processes import program


def address(view, id):
    return f"#/{view}?{urlencode({'id': id})}"


def listed(page):
    return page.locator(".results .spread a")


def titles(reply):
    return [item["title"] for item in reply["items"]]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def percents(page):
    return page.get_by_role("spinbutton")


def shares(page):
    """The sliders' names and percents."""
    values = percents(page).evaluate_all("(fields) => fields.map((field) => +field.value)")
    return dict(zip(page.locator(".mixer h3").all_inner_texts(), values, strict=True))


def skip_ahead(page, seconds):
    """Once the page is at rest, so that the timers for its next look are set."""
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.clock.fast_forward(seconds * 1000)


def intent_named(service, name):
    return next(
        row["intent"] for row in service.http.get("/intents").json()["intents"] if row["name"] == name
    )


def copied_command(within):
    """That of the first list in a page or a part of one."""
    copy = button(within, "Copy as curl").first
    copy.click()
    page = copy.page
    expect(page.get_by_role("status")).to_have_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def run_in_shell(command, **variables):
    """The JSON that a copied command prints."""
    program("curl")
    environment = {"PATH": os.environ["PATH"], **variables}
    return json.loads(
        subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True).stdout
    )
