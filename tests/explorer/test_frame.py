"""What holds for all views: the key, the empty and error states, phones, themes and the API's own page."""

from playwright.sync_api import expect

from tests.explorer.pages import address, button, card, copied_command, listed, run_in_shell, titles

VIEWS = ["User", "Try it", "Intents", "Item", "Overview", "Models"]
FORGET_AND_READ = "document.querySelector('#forget-key').click(), document.querySelector('main').textContent"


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
        expect(page.get_by_text("Read only")).to_be_visible()
        page.get_by_role("slider").first.fill("10")
        expect(button(page, "Reset")).to_be_enabled()
        expect(button(page, "Save mix")).to_be_disabled()

        page.evaluate("sessionStorage.setItem('ddcf-key', 'one that was withdrawn')")
        page.get_by_role("slider").first.fill("20")
        expect(page.get_by_role("alert")).to_have_text("That key was not accepted.")
        unlock(page, full)
        expect(button(page, "Save mix")).to_be_enabled()
        expect(page.get_by_text("Read only")).to_be_hidden()

        with service.hung():
            assert page.evaluate(FORGET_AND_READ) == ""
        unlock(page, full)
        expect(listed(page)).to_have_count(10)
        page.reload()
        command = copied_command(page)
        assert full not in command + page.content() + page.url
        expect(listed(page)).to_have_text(titles(run_in_shell(command, DDCF_API_KEY=full)))


def test_a_hung_service_is_told_of_within_seconds(visit, service):
    page = visit(service, "#/intents", clock=True)
    expect(page.locator(".intents")).to_be_visible()
    with service.hung():
        with page.expect_request("**/access"):
            page.get_by_role("link", name="Try it").click()
        page.clock.fast_forward(3_000)
        expect(page.get_by_role("alert")).to_contain_text("slow to answer")
        page.clock.fast_forward(17_000)
        expect(page.get_by_role("alert")).to_contain_text("does not answer", timeout=5_000)
    button(page, "Try again").click()
    expect(listed(page)).to_have_count(10)
    expect(page.get_by_role("alert")).to_have_count(0)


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
    signs = [".rows ul", ".offers li", ".intents", ".facts", ".replay", ".versions"]
    for view, sign in zip(VIEWS, signs, strict=True):
        page.get_by_role("navigation").get_by_role("link", name=view).tap()
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view


def test_a_phone_shows_the_sliders_together_with_the_top_of_their_list(visit, service):
    mix = "-".join(f"{intent}_10" for intent in range(8))
    page = visit(service, f"{address('user', '1')}&mix={mix}", viewport={"width": 390, "height": 844})
    expect(listed(page)).to_have_count(10)
    card(page, "Intents").locator(".mixer").evaluate("(sliders) => sliders.scrollIntoView()")
    expect(page.get_by_role("slider").first).to_be_in_viewport()
    expect(listed(page).nth(2)).to_be_in_viewport()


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
