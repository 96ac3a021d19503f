"""The Try it, Intents and Item views."""

import time
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.explorer.pages import (
    address,
    button,
    card,
    copied_command,
    intent_named,
    listed,
    run_in_shell,
    titles,
)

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
    expect(page.locator(".results .reasons").first).to_contain_text(title)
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


def test_an_intent_is_renamed_gets_its_name_back_and_is_opened(visit, service):
    intent = intent_named(service, "Fantasy")
    described = service.http.get(f"/intents/{intent}?n=5").json()
    page = visit(service, "#/intents")
    expect(page.get_by_role("region")).to_have_count(8)
    tile = page.get_by_role("region", name=f"Intent {intent}")
    expect(tile.locator("li")).to_have_text(titles(described))

    button(tile, "Rename").press("Enter")
    page.keyboard.insert_text(MARKUP)
    page.keyboard.press("Enter")
    expect(tile.get_by_role("heading")).to_have_text(MARKUP)
    assert intent_named(service, MARKUP) == intent

    page.keyboard.press("Enter")
    button(tile, "Automatic name").click()
    expect(tile.get_by_role("heading")).to_have_text("Fantasy")

    tile.get_by_role("link", name="All its items").click()
    button(page, "Show more").click()
    expect(listed(page)).to_have_text(titles(service.http.get(f"/intents/{intent}?n=30").json()))


def test_an_item_is_found_by_keyboard_and_shows_its_intents_and_similar_items(visit, service):
    item = service.http.get("/items/5").json()
    page = visit(service, address("item", "missing"))
    expect(page.get_by_text("No such item")).to_be_visible()
    page.get_by_role("searchbox").fill(item["title"])
    expect(page.get_by_role("search").get_by_role("link").first).to_contain_text(item["title"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    for name, route in (("Similar items", "similar"), ("Taken with it", "together")):
        expect(listed(card(page, name))).to_have_text(titles(service.http.get(f"/items/5/{route}").json()))
    expect(page.locator(".bars li").first).to_have_text(f"Crime{item['intents'][0]['weight']:.0%}")


def test_markup_in_an_item_stays_text(visit, service):
    attributes = {MARKUP: MARKUP, "image": "javascript:alert(1)"}
    item = {"title": MARKUP, "categories": [MARKUP], "description": MARKUP, "attributes": attributes}
    service.http.put("/items/%3Cb%3Ea%2Fb", json=item).raise_for_status()
    page = visit(service, "#/item")
    page.get_by_role("searchbox").fill("onerror")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_text("Item <b>a/b")).to_be_visible()
    expect(card(page, "Attributes").get_by_text(MARKUP)).to_have_count(4)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("link", name="Try it").click()
    page.get_by_role("searchbox", name="Search titles").fill("onerror")
    page.get_by_role("radiogroup", name=MARKUP).get_by_label("1 star").check()
    expect(page.locator(".mine")).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_a_search_forgives_spelling_and_offers_the_rest(visit, service):
    items = [{"item_id": f"s{n}", "title": f"Søren’s Smørrebrød, vol. {n}"} for n in range(12)]
    items.append({"item_id": "zz", "title": "Søren’s Smørrebrød"})
    service.http.post("/items", json={"items": items}).raise_for_status()
    page = visit(service, address("item", "5"))
    found = page.get_by_role("search").get_by_role("link")
    page.get_by_role("searchbox").fill("soren's smorrebrod")
    expect(found).to_contain_text(["Smørrebrød"] * 8)
    expect(found.first).to_have_attribute("href", address("item", "zz"))
    button(page.get_by_role("search"), "Show more").click()
    expect(found).to_have_count(13)
    expect(button(page.get_by_role("search"), "Show more")).to_be_hidden()
    page.get_by_role("searchbox").fill("7 ")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"/{address('item', '7')}")


def test_a_new_item_has_its_picture_attributes_and_trend_and_the_truth_about_its_kin(visit, service):
    picture = f"http://localhost:{service.port}/static/logo.svg"  # Another origin, as a shop's would be.
    item = {"title": "Qwxz", "categories": ["Unique"], "attributes": {"price": 3.5, "Image Src": picture}}
    service.http.put("/items/pictured", json=item).raise_for_status()
    events = [{"item_id": "pictured", "kind": "view", "event_id": f"pictured {n}"} for n in range(3)]
    service.http.post("/events", json={"events": events}).raise_for_status()
    page = visit(service, address("item", "pictured"), pictures=[picture])
    expect(card(page, "Attributes").locator("dd")).to_contain_text(["Unique", "3.5"])
    expect(card(page, "Attributes").locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(card(page, "Trend").locator(".chip")).to_have_text("view 3")
    old = {"item_id": "pictured", "kind": "view", "timestamp": time.time() - 2 * 365 * 86_400}
    service.http.post("/events", json={"events": [old]}).raise_for_status()
    page.get_by_label("Time shown").select_option("Ten years")
    expect(card(page, "Trend").locator(".chip")).to_have_text("view 4")
    expect(card(page, "Similar items")).to_contain_text("No other item that may be listed shares")
    expect(listed(card(page, "Taken with it"))).to_have_count(10)

    only_it = urlencode({"filter": "price == 3.5"})
    page.goto(f"/{address('user', '1')}&{only_it}")
    expect(page.locator(".results img")).to_have_attribute("src", picture)
    service.http.delete("/items/pictured").raise_for_status()
