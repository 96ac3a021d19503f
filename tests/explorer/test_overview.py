"""The Overview, from an empty home to a running experiment."""

from itertools import repeat

import numpy as np
from playwright.sync_api import expect

from ddcf_core.records.events import Event
from harness.processes import eventually
from tests.explorer.pages import address, card, copied_command, listed, run_in_shell, skip_ahead
from training import sample


def test_a_new_home_is_led_from_no_data_to_lists_from_events_alone(visit, ddcf):
    with ddcf.serve(ready="/healthz") as service:
        page = visit(service, clock=True)
        step = card(page, "What to do next")
        expect(step).to_contain_text("There is no data yet. Run ddcf train FILE")
        for view in ("Try it", "Intents", "Item", "Models", "User"):
            page.get_by_role("link", name=view, exact=True).click()
            expect(page).to_have_title(f"{view} · DDCF")
            expect(page.locator("main > :not([aria-busy]) .state code")).to_contain_text(["ddcf train"])

        page.get_by_role("link", name="Overview").click()
        expect(step).to_contain_text("no data yet")
        ratings = sample.generate(users=80, items=48, intents=4).ratings
        users, items = np.take(ratings.user_ids, ratings.users), np.take(ratings.item_ids, ratings.items)
        with ddcf.store() as store:
            store.write(
                [[*map(Event, users.tolist(), items.tolist(), repeat("view"), ratings.times.tolist())]]
            )
        skip_ahead(page, 10)
        expect(step).to_contain_text("There is data, but no model")
        ddcf.run("train")
        model = eventually(lambda: service.http.get("/readyz").json().get("model"))
        skip_ahead(page, 10)
        expect(card(page, "Service")).to_contain_text(f"Lists come from model {model}")

        page.goto(f"/{address('user', '1')}")
        total = service.http.get("/users/1/events").json()["total"]
        expect(card(page, "Events")).to_contain_text(f"{total} in all")
        expect(card(page, "Events").locator(".tag").first).to_have_text("view")
        expect(listed(page)).to_have_count(len(service.ids("/users/1/recommendations")))
        page.get_by_role("link", name="Try it").click()
        page.get_by_label("Like", exact=True).first.check()
        expect(page.locator("pre")).to_contain_text('"kind":"like"')
        assert run_in_shell(copied_command(page))["strategy"] == "weighted_average"


def test_the_overview_plots_activity_scenarios_the_experiment_and_the_replay(visit, service):
    http, scenario = service.http, "home"
    expect(listed(visit(service, address("user", "5")))).to_have_count(10)
    http.post("/experiments", json={"model": "trending", "share": 0.5}).raise_for_status()
    try:
        lists = [http.get(f"/users/{n}/recommendations?scenario={scenario}").json() for n in range(20, 40)]
        events = [
            {"user_id": each["user_id"], "item_id": "9", "kind": "impression", "list_id": each["list_id"]}
            for each in lists[:5]
        ]
        http.post("/events", json={"events": events}).raise_for_status()
        eventually(lambda: {"key": scenario, "lists": 20}.items() <= stats_of(http, scenario).items())
        assert stats_of(http, "explorer")

        page = visit(service, "#/overview")
        expect(card(page, "Results by scenario")).to_contain_text("home · 20 listsimpression25.0 (")
        expect(card(page, "Results by scenario").locator("figcaption", has_text="explorer")).to_have_count(0)
        [running] = http.get("/experiments").json()["experiments"]
        expect(card(page, "Experiment")).to_contain_text(
            running["verdict"].replace("`", ""), ignore_case=True
        )
        expect(card(page, "Experiment")).to_contain_text(
            f"Test: trending · {running['arms']['test']['users']} users"
        )
        expect(card(page, "Events and ratings").locator("rect").last).to_be_visible()

        [(_, replay)] = http.get("/models").json()["models"][0]["metrics"]["replay"].items()
        scores = [f"{replay['ndcg'][method]:.4f}" for method in ("ddcf", "trending", "faded ease")]
        expect(card(page, "Replays").locator("b")).to_have_text(scores)

        tested = next(each["user_id"] for each in lists if each["arm"] == "test")
        page.goto(f"/{address('user', tested)}")
        expect(card(page, "Recommendations")).to_contain_text("in the test arm")
    finally:
        http.delete("/experiments/current")


def stats_of(http, scenario):
    return next((row for row in http.get("/stats").json()["rows"] if row["key"] == scenario), {})
