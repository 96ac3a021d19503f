"""Items outside the model, placed by their text."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcf_core.artifact import load, publish
from ddcf_core.catalogue import Catalogue
from ddcf_core.ratings import History
from ddcf_core.recommender import Recommender
from ddcf_core.records.items import Item
from ddcf_core.signals import text
from ddcf_core.text.reader import Reader
from ddcf_core.text.words import Wording, words_in
from tests.support.models import history_of, train_model
from training import sample
from training.config import Config

HORROR = Item("horror", "The Ghost of Hollow Creek II", ("Horror",))
WESTERN = Item("western", "Showdown at Dry Fork II", ("Western",))


@cache
def trained():
    """The sample's truth and items, and a model that has met no rating of every tenth item."""
    truth = sample.generate()
    items = [Item(*item) for item in truth.items]
    ratings = truth.ratings.take(truth.ratings.items % 10 != 0)
    return truth, items, train_model(ratings, Config(replay=False, epochs=10), catalogue=items)


def catalogue_with(*changes):
    _, items, model = trained()
    catalogue = Catalogue(model)
    for revision, changed in enumerate([items, *changes], 1):
        catalogue.apply(revision, changed)
    return catalogue


def ids(catalogue, **options):
    return [item["item_id"] for item in Recommender(catalogue).recommend(**options)["items"]]


def fan_of(category):
    own = [item.id for item in trained()[1] if category in item.categories][:12]
    return History(own, [5] * len(own))


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("Crème Brûlée", "CREME brulee", "creme brulee"),
        ("Christmas decorations", "decorative lamp", "decor*"),
        ("Heat (1995)", "Fargo (1996)", "199*"),
        ("红色连衣裙", "夏季连衣裙新款", "衣 裙"),
        ("ワイヤレスイヤホン", "ｲﾔﾎﾝ黒", "ホ ン"),
        ("เสื้อยืดสีดำ", "เสื้อกันหนาว", "เ ส"),
        ("हिंदी किताब", "नई किताब", "किताब"),
        ("iPhone手机壳", "iphone case", "iphone"),
    ],
)
def test_texts_share_their_words_in_any_script(one, other, shared):
    assert shared in {*words_in(one)} & {*words_in(other)}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.text(),
    st.text(),
    st.dictionaries(st.text(), st.text() | st.integers(-(2**63), 2**63) | st.floats(-1e308, 1e308)),
)
def test_any_text_gives_finite_scores(title, description, attributes):
    scene = catalogue_with([Item("new", title, description=description, attributes=attributes)]).scene
    [alike] = scene.alike(scene.channels.direction([0])[None], [0])
    assert np.isfinite(scene.popular).all() and np.isfinite(alike.whole()).all()


def test_untouched_items_get_the_intent_of_their_theme():
    truth, items, model = trained()
    catalogue = catalogue_with()
    intents = np.array([catalogue.intent(catalogue.position(item.id)) for item in items])
    new = np.array([item.id in model.outside_ids for item in items])
    theme_of = {k: np.bincount(truth.item_intents[~new & (intents == k)]).argmax() for k in {*intents[~new]}}
    assert new.sum() > 20
    assert np.mean([theme_of[k] for k in intents[new]] == truth.item_intents[new]) > 0.9


def test_untouched_items_follow_the_user_but_crowd_nothing_out():
    truth, items, model = trained()
    untouched = [item for item in items if item.id in model.outside_ids]
    catalogue = catalogue_with([item._replace(categories=(*item.categories, "New")) for item in untouched])
    themes = dict(zip([item.id for item in items], truth.item_intents, strict=True))
    ratings, fitting, listed = truth.ratings.take(truth.ratings.items % 10 != 0), [], []
    for user in range(100):
        history = history_of(ratings, user)
        [first] = ids(catalogue, history=history, category="New", n=1)
        fitting.append(truth.user_intents[user, themes[first]] > 0.1)
        listed += ids(catalogue, history=history)
    assert np.mean(fitting) > 0.7  # A user has about a quarter of the themes.
    assert np.isin(listed, model.outside_ids).mean() < 0.15


@pytest.mark.parametrize(
    "fields",
    [
        {"title": HORROR.title},
        {"description": HORROR.title},
        {"attributes": {"plot": f"{HORROR.title} " * 2}},
    ],
)
def test_an_edit_moves_the_item_and_leaves_earlier_scenes_alone(fields):
    catalogue = catalogue_with([HORROR, WESTERN, WESTERN._replace(id="new")])
    new, horror, western = map(catalogue.position, ["new", "horror", "western"])
    before = catalogue.scene
    catalogue.apply(9, [Item("new", **fields)])
    assert catalogue.intent(new) == catalogue.intent(horror) != catalogue.intent(western)
    assert before.channels.intents[new] == catalogue.intent(western)
    catalogue.apply(10, [Item("new", "Zzyzx")])
    assert catalogue.intent(new) is None


def test_the_order_of_edits_and_a_restart_change_no_score(tmp_path):
    _, items, model = trained()
    edited = next(item for item in items if item.id in model.outside_ids)._replace(title=HORROR.title)
    live = catalogue_with([Item("horror")], [WESTERN, edited], [HORROR])
    restarted = Catalogue(load(publish(model, tmp_path)))
    restarted.apply(1, [*(edited if item.id == edited.id else item for item in items), HORROR, WESTERN])
    lists = [Recommender(each).recommend(history=fan_of("Horror"), n=1000) for each in (live, restarted)]
    assert lists[0] == lists[1]


@pytest.mark.parametrize("searched", [False, True])
def test_a_large_catalogue_lists_a_new_item_at_once_and_reads_its_text_with_the_news(monkeypatch, searched):
    expected = ids(catalogue_with([WESTERN], [HORROR]), history=fan_of("Horror"), n=1000)
    monkeypatch.setattr("ddcf_core.catalogue.SMALL", 0)
    monkeypatch.setattr("ddcf_core.scores.index.SMALL", 0 if searched else 10**6)
    catalogue = catalogue_with([WESTERN])
    scene = catalogue.scene
    catalogue.apply(3, [HORROR], hurried=True)
    assert catalogue.scene is scene
    assert ids(catalogue, filter='item_id == "horror"') == ["horror"]
    for options in {}, {"chart": "new"}, {"q": "ghost"}, {"filter": "not created_at"}:
        assert sorted(ids(catalogue, n=1000, **options)) == sorted(catalogue.ids)
    assert (catalogue.is_behind(0), catalogue.intent(catalogue.position("horror"))) == (True, None)
    catalogue.hear([])
    assert not catalogue.is_behind(0)
    assert ids(catalogue, history=fan_of("Horror"), n=1000) == expected


def test_only_changed_text_is_read(monkeypatch):
    trained()
    read, original = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda *given: read.extend(given[2]) or original(*given))
    priced = [HORROR._replace(attributes={"price": price}) for price in (9.99, 10.49)]
    catalogue_with(priced[:1], priced[1:], [priced[1]._replace(hidden=True)])
    assert read == [Wording.of(priced[0])]


def test_past_the_limit_the_oldest_untouched_items_are_let_go(monkeypatch):
    trained()
    monkeypatch.setattr(text, "MOST_READ", 2)
    catalogue = catalogue_with(*([HORROR._replace(id=name)] for name in "abc"))
    assert [catalogue.intent(catalogue.position(name)) is None for name in "abc"] == [True, False, False]


def test_a_history_of_new_items_counts_if_they_are_liked():
    catalogue = catalogue_with([HORROR, WESTERN])

    def horrors(rating):
        listed = ids(catalogue, history=History(["horror"], [rating]))
        return sum("Horror" in catalogue.shelf.categories(catalogue.position(item)) for item in listed)

    assert horrors(5) >= 8
    assert horrors(1) <= 4
