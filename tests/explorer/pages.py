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


def intent_named(service, name):
    return next(
        row["intent"] for row in service.http.get("/intents").json()["intents"] if row["name"] == name
    )


def copied_command(page):
    button(page, "Copy as curl").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def run_in_shell(command, **variables):
    """The JSON that a copied command prints."""
    program("curl")
    environment = {"PATH": os.environ["PATH"], **variables}
    return json.loads(
        subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True).stdout
    )
