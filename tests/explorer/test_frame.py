"""What holds for all views: the key, the empty and error states, phones, themes and the API's own page."""

from playwright.sync_api import expect

from tests.explorer.pages import button, copied_command, listed, run_in_shell, titles

VIEWS = ["User", "Try it", "Intents", "Item", "Models"]


def unlock(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def test_the_key_is_asked_for_and_stays_out_of_the_command(visit, trained, tmp_path):
    full, read = "full-key-0123456789abcdef", "read-key-0123456789abcdef"
    with trained.copy(tmp_path / "home", api_key=full, read_key=read).serve() as service:
        page = visit(service)
        expect(page.get_by_label("Key", exact=True)).to_be_focused()
        unlock(page, "wrong")
        expect(page.get_by_role("alert")).to_have_text("That key was not accepted.")

        unlock(page, read)
        page.get_by_role("slider").first.fill("10")
        button(page, "Save mix").click()
        expect(page.get_by_role("status")).to_contain_text("The read key cannot store")

        button(page, "Forget key").click()
        unlock(page, full)
        expect(listed(page)).to_have_count(10)
        page.reload()
        command = copied_command(page)
        assert full not in command + page.content() + page.url
        expect(listed(page)).to_have_text(titles(run_in_shell(command, DDCF_API_KEY=full)))


def test_without_a_model_every_view_says_what_to_run(visit, ddcf):
    with ddcf.serve(ready="/healthz") as service:
        page = visit(service)
        for view in VIEWS:
            page.get_by_role("link", name=view).click()
            expect(page).to_have_title(f"{view} · DDCF")
            expect(page.locator(".region:not([aria-busy]) code")).to_contain_text("ddcf train")


def test_a_failure_is_shown_and_can_be_retried(visit, service):
    page = visit(service)
    expect(listed(page)).to_have_count(10)
    page.route("**/models", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.route("**/models", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), times=1)
    button(page, "Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("HTTP 502")
    button(page, "Try again").click()
    expect(page.get_by_role("region", name="Versions")).to_be_visible()


def test_every_view_fits_a_phone(visit, service):
    page = visit(service, viewport={"width": 320, "height": 640}, has_touch=True)
    for view, sign in zip(VIEWS, [".results", ".offers", ".intents", ".results", ".versions"], strict=True):
        page.get_by_role("navigation").get_by_role("link", name=view).tap()
        expect(page.locator(sign)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view


def test_the_theme_follows_the_system(visit, service):
    page = visit(service, color_scheme="light")
    expect(page.locator(".card").first).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".card").first).to_have_css("background-color", "rgb(24, 27, 36)")


def test_the_api_docs_work_offline(visit, service):
    page = visit(service, "docs")
    page.locator('[data-path="/readyz"]').click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(service.http.get("/readyz").json()["model"])
