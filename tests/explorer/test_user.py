"""The User view."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import address, button, copied_command, intent_named, listed, run_in_shell, titles


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def own_intents(service, user):
    return service.http.get(f"/users/{user}/intents").json()["intents"]


def test_a_user_has_intents_a_list_and_reasons(visit, service):
    page = visit(service, address("user", "1"))
    path = "/users/1/recommendations"
    reply = service.http.get(f"{path}?explain=true").json()
    expect(listed(page)).to_have_text(titles(reply))
    expect(page.locator(".results .reasons").first).to_contain_text(reply["items"][0]["because"][0]["title"])

    main = own_intents(service, "1")[0]
    expect(slider(page, main["name"])).to_have_value(str(round(100 * reply["intents"][0]["weight"])))
    button(page, "More").first.click()
    expect(page.locator(".evidence").first.get_by_role("link")).to_have_text(titles(main))

    slider(page, "Diversity").fill("1")
    expect(listed(page)).to_have_text(titles(service.http.get(f"{path}?diversity=1").json()))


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


def test_the_other_sliders_give_way_and_regain_their_proportions(visit, service):
    page = visit(service, address("user", "nobody"))
    for name in ("Crime", "Horror", "Western"):
        button(page, f"+ {name}").click()
    figures = page.locator(".mixer b")
    expect(figures).to_have_text(["49%", "21%", "30%"])
    slider(page, "Western").fill("100")
    expect(figures).to_have_text(["0%", "0%", "100%"])
    slider(page, "Western").fill("0")
    expect(figures).to_have_text(["70%", "30%", "0%"])
    weights = {intent_named(service, "Crime"): 0.7, intent_named(service, "Horror"): 0.3}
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
    page.evaluate("fetch('healthz').then((reply) => reply.json())")  # By now the page has read the late one.
    assert page.locator(".results .chip").all_inner_texts() == ["Western"] * 10


@pytest.mark.parametrize("user", ["a/b", "007", "<b>", "ü it's $(exit 1) `x` \"#?&%41+"])
def test_any_id_can_be_picked_and_copied_as_curl(visit, service, user):
    path = f"/users/{quote(user, safe='')}"
    service.http.put(f"{path}/ratings/3", json={"rating": 5}).raise_for_status()
    page = visit(service, address("user", "1"))
    page.get_by_role("searchbox").fill(user[:3])
    page.get_by_role("search").get_by_role("link", name=f"{user} 1 rating").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"User {user}")
    page.get_by_role("slider").first.fill("50")
    expect(page.locator("pre")).to_contain_text("intent-mix")

    reply = run_in_shell(copied_command(page))
    assert (reply["user_id"], reply["strategy"]) == (user, "intent_mix")
    expect(listed(page)).to_have_text(titles(reply))


def test_an_id_that_no_address_can_hold_is_explained(visit, service):
    expect(visit(service, address("user", "..")).get_by_role("alert")).to_contain_text("--path-as-is")
