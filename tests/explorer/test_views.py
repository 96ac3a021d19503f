"""The Try it, Intents, Item and Models views."""

import shutil
from itertools import repeat

import numpy as np
from playwright.sync_api import expect

from ddcf_core.events import Event
from tests.explorer.pages import address, button, copied_command, intent_named, listed, run_in_shell, titles
from training import sample

MARKUP = "<img src=x onerror=alert(1)><b>it's</b> &amp;"


def test_a_visitor_searches_rates_and_gets_a_list(visit, service):
    users = service.http.get("/users?n=1000").json()
    title = service.http.get("/items/4").json()["title"]
    page = visit(service, "#/try")
    page.get_by_role("searchbox").fill("no such title")
    expect(page.get_by_text("No title matches")).to_be_visible()
    page.get_by_role("searchbox").fill(title.lower())
    page.get_by_role("radiogroup", name=title, exact=True).get_by_label("5 stars").check()
    reply = service.http.post("/recommendations", json={"ratings": [{"item_id": "4", "rating": 5}]}).json()
    expect(listed(page)).to_have_text(titles(reply))
    expect(page.locator(".results .reasons").first).to_have_text(f"Because of {title}")
    assert titles(run_in_shell(copied_command(page))) == titles(reply)

    button(page, f"Remove your rating of {title}").click()
    expect(listed(page)).to_have_text(titles(service.http.get("/users/nobody/recommendations").json()))
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    assert service.http.get("/users?n=1000").json() == users


def test_a_scale_without_stars_is_rated_by_its_ends(visit, service):
    page = visit(service, "#/intents")
    page.route("**/models", lambda route: route.fulfill(json={"scale": {"low": 1, "high": 4, "like": 3}}))
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Dislike").first.check()
    expect(page.locator("pre")).to_contain_text('"rating":1}')
    page.get_by_label("Like", exact=True).first.check()
    expect(page.locator("pre")).to_contain_text('"rating":4}')


def test_a_home_with_only_events_can_be_explored(visit, ddcf):
    ratings = sample.generate(users=80, items=48, intents=4).ratings
    users, items = np.take(ratings.user_ids, ratings.users), np.take(ratings.item_ids, ratings.items)
    with ddcf.store() as store:
        store.write([[*map(Event, users.tolist(), items.tolist(), repeat("view"), ratings.times.tolist())]])
    ddcf.run("train")
    with ddcf.serve() as service:
        http, page = service.http, visit(service, address("user", "1"))
        expect(
            page.get_by_text(f"{http.get('/users/1/events').json()['total']} events, sorted")
        ).to_be_visible()
        expect(listed(page)).to_have_count(len(service.ids("/users/1/recommendations")))
        page.get_by_role("link", name="Try it").click()
        page.get_by_label("Like", exact=True).first.check()
        expect(page.locator("pre")).to_contain_text('"kind":"like"')
        assert run_in_shell(copied_command(page))["strategy"] == "weighted_average"
        for place, text in (
            ("#/models", "It is being served"),
            ("#/intents", "Rename"),
            ("#/item?id=1", "Similar"),
        ):
            page.goto(f"/{place}")
            expect(page.get_by_text(text).first).to_be_visible()


def test_an_intent_is_renamed_and_gets_its_name_back(visit, service):
    intent = intent_named(service, "Fantasy")
    described = service.http.get(f"/intents/{intent}?n=5").json()
    page = visit(service, "#/intents")
    expect(page.get_by_role("region")).to_have_count(8)
    tile = page.get_by_role("region", name=f"Intent {intent}")
    expect(tile.get_by_role("link")).to_have_text(titles(described))

    button(tile, "Rename").press("Enter")
    page.keyboard.insert_text(MARKUP)
    page.keyboard.press("Enter")
    expect(tile.get_by_role("heading")).to_have_text(MARKUP)
    assert intent_named(service, MARKUP) == intent

    page.keyboard.press("Enter")
    button(tile, "Automatic name").click()
    expect(tile.get_by_role("heading")).to_have_text("Fantasy")


def test_an_item_is_found_by_keyboard_and_shows_its_intents_and_similar_items(visit, service):
    item = service.http.get("/items/5").json()
    page = visit(service, address("item", "missing"))
    expect(page.get_by_text("No such item")).to_be_visible()
    page.get_by_role("searchbox").fill(item["title"])
    expect(page.get_by_role("search").get_by_role("link").first).to_have_text(item["title"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(titles(service.http.get("/items/5/similar").json()))
    expect(page.locator(".bars li").first).to_have_text(f"Crime{item['intents'][0]['weight']:.0%}")


def test_markup_in_an_item_stays_text(visit, service):
    service.http.put("/items/%3Cb%3Ea%2Fb", json={"title": MARKUP, "categories": [MARKUP]}).raise_for_status()
    page = visit(service, "#/item")
    page.get_by_role("searchbox").fill("onerror")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_text(f"Item <b>a/b · {MARKUP}")).to_be_visible()
    expect(page.get_by_text("Not in the model")).to_be_visible()
    page.get_by_role("link", name="Try it").click()
    page.get_by_role("searchbox", name="Search titles").fill("onerror")
    page.get_by_role("radiogroup", name=MARKUP).get_by_label("1 star").check()
    expect(page.locator(".mine")).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_models_show_their_figures_and_can_be_rolled_back(visit, trained, tmp_path):
    deployment = trained.copy(tmp_path / "home")
    deployment.run("train")
    with deployment.serve() as service:
        new, old = service.http.get("/models").json()["models"]
        page = visit(service, "#/models")
        scores = new["metrics"]["validation"]["ndcg@10"].values()
        expect(page.locator(".bars b")).to_have_text([f"{score:.4f}" for score in scores])
        expect(page.locator(".figure")).to_have_text(f"{new['metrics']['channels_in_use']:.1f} of 8")
        expect(page.get_by_role("figure")).to_have_count(3)

        page.on("dialog", lambda dialog: dialog.accept())
        button(page, f"Activate {old['id']}").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Model {old['id']}")
        assert service.http.get("/readyz").json()["model"] == old["id"]

        shutil.rmtree(deployment.settings.models / new["id"])
        button(page, f"Activate {new['id']}").click()
        expect(page.get_by_role("status").locator(".error")).to_contain_text(new["id"])
