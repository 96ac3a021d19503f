"""What the explorer does when the model changes under it."""

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import address, button, listed, skip_ahead, slider, titles


@pytest.fixture(scope="module")
def retrained(trained, tmp_path_factory):
    """A deployment with a second model, whose intents have nothing to do with the first one's."""
    deployment = trained.copy(tmp_path_factory.mktemp("retrained") / "home")
    deployment.run("train", "--fresh")
    with deployment.serve() as service:
        new, old = service.http.get("/models").json()["models"]
        yield deployment, service, old, new


def activate(service, model):
    service.http.post(f"/models/{model['id']}/activate").raise_for_status()


def names(service):
    return [intent["name"] for intent in service.http.get("/intents").json()["intents"]]


def test_a_name_for_an_intent_that_has_gone_is_refused(visit, retrained):
    _, service, old, new = retrained
    activate(service, old)
    page = visit(service, "#/intents")
    button(page, "Rename").first.click()
    page.keyboard.insert_text("Misplaced")
    activate(service, new)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("intents have changed")
    expect(page.get_by_role("textbox")).to_have_count(0)
    expect(page.get_by_role("region", name="Intent 0").get_by_role("heading")).to_have_text(names(service)[0])
    assert "Misplaced" not in names(service)


def test_a_mix_of_intents_that_have_gone_is_neither_saved_nor_taken_from_a_link(visit, retrained):
    _, service, old, new = retrained
    activate(service, old)
    page = visit(service, address("user", "3"))
    page.wait_for_load_state("networkidle")
    button(page, "+ Western").click()
    slider(page, "Western").fill("100")
    expect(page.locator(".results .chip")).to_have_text(["Western"] * 10)
    link = page.url
    activate(service, new)
    button(page, "Save mix").click()
    expect(page.get_by_role("status")).to_contain_text("intents have changed")
    unsteered = titles(service.http.get("/users/3/recommendations").json())
    expect(listed(page)).to_have_text(unsteered)
    assert service.http.get("/users/3/intent-mix").status_code == 404

    with page.expect_response(lambda reply: reply.status == 409):
        page.goto(link)
    expect(page.get_by_text("Not steered")).to_be_visible()
    expect(listed(page)).to_have_text(unsteered)


def test_a_list_from_a_new_model_brings_its_names_along(visit, retrained):
    _, service, old, new = retrained
    activate(service, new)
    page = visit(service, address("user", "4"))
    expect(listed(page)).to_have_count(10)
    page.wait_for_load_state("networkidle")  # Or a reply to the page's first requests would bring the news.
    activate(service, old)
    with page.expect_request("**/intents?n=1"):
        page.get_by_label("Diversity").select_option("1")
    items = service.http.get("/users/4/recommendations?diversity=1").json()["items"]
    expect(page.locator(".results .chip")).to_have_text([names(service)[item["intent"]] for item in items])


def test_models_show_their_figures_follow_the_service_and_can_be_rolled_back(visit, retrained):
    deployment, service, old, new = retrained
    activate(service, new)
    page = visit(service, "#/models", clock=True)
    scores = new["metrics"]["validation"]["ndcg@10"].values()
    validation = page.get_by_role("region", name="Validation")
    expect(validation.locator("b")).to_have_text([f"{score:.4f}" for score in scores])
    expect(page.locator(".figure")).to_have_text(f"{new['metrics']['channels_in_use']:.1f} of 8")
    expect(page.get_by_role("img", name="Loss while learning")).to_have_count(2)

    page.on("dialog", lambda dialog: dialog.accept())
    button(page, f"Activate {old['id']}").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Model {old['id']}")
    assert service.http.get("/readyz").json()["model"] == old["id"]

    folder = deployment.settings.models / new["id"]
    away = folder.rename(deployment.home / "away")
    try:
        button(page, f"Activate {new['id']}").click()
        expect(page.get_by_role("status").locator(".error")).to_contain_text(new["id"])
        with deployment.store() as store:
            store.activate_model(new["id"])
        skip_ahead(page, 5)
        expect(page.locator(".heading")).to_contain_text("It is active, but cannot be loaded.")
        expect(page.locator(".versions li", has_text="being served")).to_contain_text(old["id"])
    finally:
        away.rename(folder)
    activate(service, new)
    assert service.http.get("/readyz").json()["model"] == new["id"]
