"""Counts and participants in both databases."""

import pytest

from ddcf_core.db.results import LISTS, Counts, today
from ddcf_core.errors import ConflictError
from ddcf_core.records.events import Event
from ddcf_core.results.experiments import token_of
from ddcf_core.results.list_ids import Label, ListIds


class Running:
    def __init__(self, store):
        for model_id in ("old", "new", "newest"):
            store.add_model(model_id, 1, 1, {})
        store.activate_model("new")
        self.store, self.experiment = store, store.start_experiment("old", 0.5)
        self.label = Label(today(), "home", "popular", "new", "control", self.experiment.id)

    def list_for(self, user):
        return ListIds(self.store.deployment).write(self.label, 0, token_of(self.experiment.id, user))

    def flush(self, *users):
        counts = Counts()
        counts.lists[self.label] += len(users)
        counts.participants[self.experiment.id] |= {token_of(self.experiment.id, user) for user in users}
        self.store.add_counts(counts)

    def click(self, user, list_of=None, kind="click", **fields):
        self.store.write([[Event(user, "item", kind, list_id=self.list_for(list_of or user), **fields)]])

    def events(self):
        """Each participant's number of events."""
        arms = self.store.experiments()[0].outcome
        return sorted(events for arm in arms for events, users in arm for _ in range(users))


@pytest.fixture
def running(store):
    return Running(store)


def test_each_user_and_each_event_counts_once_in_any_order(running):
    running.click("early", event_id="once")
    running.flush("early", "idle")
    running.flush("early", "idle")
    running.click("early", event_id="once")
    running.click(None, list_of="early")
    running.click("idle", kind="impression")
    assert running.events() == [0, 2]
    assert running.store.results(["scenario"], 1) == {("home",): {LISTS: 4, "click": 2, "impression": 1}}


def test_a_forgotten_user_stays_out_whatever_is_still_on_its_way(running):
    running.flush("leaver", "stayer")
    running.click("leaver")
    for user in ("leaver", "not flushed yet"):
        running.store.forget(user)
        running.flush(user)
        running.click(None, list_of=user)
    assert running.events() == [0]


def test_merged_ids_keep_their_arms_and_are_forgotten_together(running):
    running.click("cookie")
    running.store.merge_users("phone", "cookie")
    running.store.merge_users("account", "phone")
    running.store.merge_users("account", "silent cookie")
    running.flush("silent cookie", "account", "other")
    running.click("account", list_of="cookie")
    assert running.events() == [0, 0, 0, 2]
    running.store.forget("account")
    assert running.events() == [0]


def test_an_ended_experiment_keeps_its_result_and_takes_no_more(running):
    running.click("someone")
    with pytest.raises(ConflictError):
        running.store.start_experiment("trending", 0.5)
    running.store.end_experiment()
    running.click("someone")
    assert running.events() == [1]
    running.store.start_experiment("trending", 0.5)
    running.flush("late")
    running.click("late")
    assert running.events() == []


def test_both_models_stay_in_place_until_one_is_activated_by_hand(running):
    store, deleted = running.store, []
    assert "an experiment compares" in store.promote_model("newest")
    store.remove_models(["old", "new"], deleted.append)
    assert not deleted
    store.activate_model("old")
    assert store.running_experiment() is None
    assert "old is pinned" in store.promote_model("newest")
    store.activate_model("new")
    assert store.promote_model("newest") is None
    assert store.active_model() == "newest"
