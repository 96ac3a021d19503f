"""The User view."""

from collections import Counter
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import (
    address,
    button,
    card,
    copied_command,
    intent_named,
    listed,
    run_in_shell,
    shares,
    slider,
    titles,
)


def own_intents(service, user):
    return service.http.get(f"/users/{user}/intents").json()["intents"]


def test_a_user_has_intents_a_list_with_reasons_and_rows(visit, service):
    page = visit(service, address("user", "1"))
    path = "/users/1/recommendations"
    reply = service.http.get(f"{path}?explain=true").json()
    expect(listed(page)).to_have_text(titles(reply))
    reasons = [item["reason"] for item in reply["items"]]
    expect(page.locator(".results .tag")).to_have_text([reason["signal"] for reason in reasons])
    expect(page.locator(".results .reasons")).to_contain_text(
        [each["text"] for each in reasons], ignore_case=True
    )
    [(signal, times)] = Counter(reason["signal"] for reason in reasons).most_common(1)
    expect(page.locator(".signals")).to_contain_text(f"{signal} {times}")

    button(page, "More").first.click()
    main = own_intents(service, "1")[0]
    expect(page.locator(".evidence").first.get_by_role("link")).to_have_text(titles(main))
    button(card(page, "Recommendations"), "Show more").click()
    expect(listed(page)).to_have_text(titles(service.http.get(f"{path}?n=30").json()))

    rows = run_in_shell(copied_command(card(page, "Home page")))["rows"]
    expect(page.locator(".rows h3")).to_have_text([row["title"] for row in rows])
    expect(page.locator(".rows a")).to_have_text([title for row in rows for title in titles(row)])


def test_the_list_says_so_when_it_holds_none_of_the_users_intents(visit, service):
    other = own_intents(service, "1")[-1]["name"]
    page = visit(service, f"{address('user', '1')}&filter={quote(f'{other!r} in categories')}")
    expect(page.locator(".results .chip")).to_have_text([other] * 10)
    expect(card(page, "Recommendations")).to_contain_text("None of these 10 is in the user's own intents")


def test_a_long_history_can_be_read_to_its_end_and_keeps_its_stars(visit, service):
    items = [str(n) for n in range(1, 21)] + [f"outside {n}" for n in range(1_000)]
    ratings = [
        {"user_id": "long", "item_id": item, "rating": 4, "timestamp": 1.5e9 + at}
        for at, item in enumerate(items)
    ]
    service.http.post("/ratings", json={"ratings": ratings}).raise_for_status()
    hidden = [{"item_id": item, "hidden": True} for item in items[20:]]
    service.http.post("/items", json={"items": hidden}).raise_for_status()
    page = visit(service, address("user", "long"))
    expect(page.locator(".rated").first).to_contain_text("★ 4")
    expect(page.locator(".rated:not(:has(.score))")).to_have_count(0)
    history = page.locator(".history")
    for shown in (10, 40, 130, 400, 900):
        expect(history.locator("li")).to_have_count(shown)
        history.locator("button").click()
    expect(history.locator("li")).to_have_count(len(items))
    expect(history.locator("button")).to_be_hidden()


def test_words_filters_and_the_mix_outlast_back_and_reload(visit, service):
    page = visit(service, address("user", "6"))
    condition = """'Western' in categories or "it's $(exit 1)" in categories"""
    for label, text in (("Steer in words", "ghost"), ("Filter", "nonsense <")):
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
    expect(card(page, "Recommendations").get_by_role("alert")).to_contain_text("filter")
    page.get_by_label("Filter").clear()
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(titles(service.http.get("/users/6/recommendations?q=ghost").json()))

    page.get_by_label("Steer in words").clear()
    page.get_by_label("Filter").fill(condition)
    page.get_by_label("Repeats").select_option("never")
    page.get_by_role("slider").first.fill("35")
    expect(page.locator("pre").first).to_contain_text("intent-mix")
    mix, command = shares(page), copied_command(page)
    expect(listed(page)).to_have_text(titles(run_in_shell(command)))
    expect(page.locator(".results .chip")).to_have_text(["Western"] * 10)

    listed(page).first.click()
    expect(card(page, "Trend")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.get_by_label("Filter")).to_have_value(condition)
        assert (shares(page), copied_command(page)) == (mix, command)


def test_steering_by_keyboard_then_saving_and_deleting_the_mix(visit, service):
    page = visit(service, address("user", "2"))
    own = titles(service.http.get("/users/2/recommendations").json())
    new = own_intents(service, "2")[-1]
    button(page, f"+ {new['name']}").press("Enter")
    chips = page.locator(".results .chip", has_text=new["name"])
    expect(chips.first).to_be_visible()
    page.keyboard.press("End")
    expect(chips).to_have_count(10)
    assert service.http.get("/users/2/intent-mix").status_code == 404

    button(page, "Save mix").press("Enter")
    expect(page.get_by_text("Saved mix", exact=True)).to_be_visible()
    assert service.http.get("/users/2/intent-mix").json()["weights"] == {str(new["intent"]): 1}
    page.reload()
    expect(slider(page, new["name"])).to_have_value("100")
    expect(chips).to_have_count(10)

    button(page, "Delete saved mix").press("Enter")
    expect(listed(page)).to_have_text(own)
    assert service.http.get("/users/2/intent-mix").status_code == 404


def test_what_was_set_by_hand_holds_and_the_other_sliders_give_way(visit, service):
    crime, horror, western = (intent_named(service, name) for name in ("Crime", "Horror", "Western"))
    page = visit(service, f"{address('user', 'nobody')}&mix={crime}_50-{horror}_20-{western}_30")
    slider(page, "Crime").fill("100")
    assert shares(page) == {"Crime": 100, "Horror": 0, "Western": 0}
    slider(page, "Crime").fill("70")
    assert shares(page) == {"Crime": 70, "Horror": 12, "Western": 18}
    slider(page, "Horror").fill("45")
    assert shares(page) == {"Crime": 55, "Horror": 45, "Western": 0}
    page.get_by_label("Horror, in percent").fill("30")
    page.keyboard.press("Enter")
    assert shares(page) == {"Crime": 70, "Horror": 30, "Western": 0}
    weights = {crime: 0.7, horror: 0.3}
    reply = service.http.post("/users/nobody/intent-mix", json={"weights": weights}).json()
    expect(listed(page)).to_have_text(titles(reply))


def test_a_late_reply_does_not_replace_a_newer_list(visit, service):
    page = visit(service, address("user", "late"))
    expect(listed(page)).to_have_count(10)
    held = []
    page.route("**/intent-mix", lambda route: held.append(route), times=1)
    with page.expect_request("**/intent-mix") as late:
        button(page, "+ Crime").click()
    button(page, "+ Western").click()
    slider(page, "Western").fill("100")
    expect(page.locator(".results .chip")).to_have_text(["Western"] * 10)

    held[0].continue_()
    late.value.response().body()
    for _ in range(3):  # By then the page has read the late one, and asked for its pictures.
        page.evaluate("fetch('readyz').then((reply) => reply.json())")
    assert page.locator(".results .chip").all_inner_texts() == ["Western"] * 10


@pytest.mark.parametrize("user", ["<b>/007", "ü it's $(exit 1) `x` \"#?&%41+"])
def test_any_id_can_be_picked_and_copied_as_curl(visit, service, user):
    path = f"/users/{quote(user, safe='')}"
    service.http.put(f"{path}/ratings/3", json={"rating": 5}).raise_for_status()
    page = visit(service, address("user", "1"))
    page.get_by_role("searchbox").fill(user[:3])
    page.get_by_role("search").get_by_role("link", name=f"{user} 1 rating").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"User {user}")
    page.get_by_role("slider").first.fill("50")
    expect(page.locator("pre").first).to_contain_text("intent-mix")

    reply = run_in_shell(copied_command(page))
    assert (reply["user_id"], reply["strategy"]) == (user, "intent_mix")
    expect(listed(page)).to_have_text(titles(reply))


def test_spaces_around_a_typed_id_count_only_where_the_id_has_them(visit, service):
    service.http.put("/users/spaced%20/ratings/3", json={"rating": 5}).raise_for_status()
    page = visit(service, address("user", "1"))
    for typed, meant in (("spaced ", "spaced "), (" 7 ", "7")):
        page.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"/{address('user', meant)}")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"User {meant}")


def test_an_id_that_no_address_can_hold_is_explained(visit, service):
    expect(visit(service, address("user", "..")).get_by_role("alert")).to_contain_text("--path-as-is")
