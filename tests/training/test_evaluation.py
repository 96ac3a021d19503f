import json

import numpy as np
import pytest
import pytrec_eval

from ddcf_core.errors import InputError
from ddcf_core.records.histories import Histories
from tests.support.models import as_log, series, table, undated
from training import sample
from training.evaluation.metrics import channels_in_use, ranking_metrics
from training.evaluation.splits import Split


def pairs(split, histories, users=None):
    rows = histories.users if users is None else users[histories.users]
    return {
        (int(split.dataset.user_ids[user]), int(split.dataset.item_ids[item]))
        for user, item in zip(rows, histories.items, strict=True)
    }


@pytest.mark.parametrize("k", [5, 10])
def test_the_metrics_agree_with_trec_eval(k):
    rng = np.random.default_rng(k)
    lists = np.array([rng.permutation(30)[:10] for _ in range(50)])
    users, items = np.nonzero((rng.random((50, 30)) < rng.random((50, 1)) / 2) | (np.arange(30) == 0))
    wanted = Histories.of(50, users, items, np.ones(len(users), np.float32), np.zeros(len(users)))
    relevant = {str(user): {str(item): 1 for item in wanted.items_of(user)} for user in range(50)}
    run = {str(user): {str(item): -float(at) for at, item in enumerate(lists[user])} for user in range(50)}
    measures = {
        "precision": f"P_{k}",
        "recall": f"recall_{k}",
        "map": f"map_cut_{k}",
        "ndcg": f"ndcg_cut_{k}",
    }
    theirs = pytrec_eval.RelevanceEvaluator(relevant, {*measures.values()}).evaluate(run)
    for name, measure in measures.items():
        values = np.array([theirs[str(user)][measure] for user in range(50)])
        if name == "map":  # trec_eval divides by the number of wanted items, the paper by K.
            values *= wanted.lengths / k
        assert ranking_metrics(lists, wanted)[f"{name}@{k}"] == pytest.approx(values.mean())


def test_channels_in_use():
    assert channels_in_use(np.eye(4)[[0, 1, 2, 3]]) == pytest.approx(4)
    assert channels_in_use(np.eye(4)[[2, 2, 2]]) == pytest.approx(1)


def test_a_random_split_is_60_10_30_and_leaks_nothing():
    split = Split.of(as_log(series()), by_time=False, seed=0)
    train, known = pairs(split, split.train), pairs(split, split.dataset.histories)
    test = pairs(split, split.test.wanted, split.test.users)
    assert (len(train), len(known - train), len(test - known)) == (300 * 12, 300 * 2, 300 * 6)
    assert pairs(split, split.test.known, split.test.users) == train
    assert pairs(split, split.test.excluded, split.test.users) == known
    assert not split.dataset.ordered


def test_a_split_by_time_tests_on_the_last_five():
    ratings = series()
    split, last = Split.of(as_log(ratings), by_time=True, seed=0), ratings.take(ratings.times >= 15)
    assert pairs(split, split.test.wanted, split.test.users) == set(zip(last.users, last.items, strict=True))


def test_data_that_cannot_be_evaluated_is_refused():
    with pytest.raises(InputError, match="needs ratings with times"):
        Split.of(as_log(undated(series())), by_time=True, seed=0)
    with pytest.raises(InputError, match="11 or more items"):
        Split.of(as_log(table([0, 1], [0, 1], [5, 4])), by_time=False, seed=0)


def test_the_command_compares_with_the_baselines_and_stores_nothing(ddcf, tmp_path):
    ratings, _ = sample.generate(users=150, items=96, intents=4).write(tmp_path)
    methods = json.loads(ddcf.run("evaluate", ratings, "--splits", 2, "--json"))["methods"]
    popularity = methods.pop("popularity")["ndcg@10"]["mean"]
    assert set(methods) == {"ddcf", "multi-vae+", "ease"}
    for scores in methods.values():
        assert scores["ndcg@10"]["mean"] > 1.5 * popularity
        assert scores["ndcg@10"]["spread"] > 0
    printed = ddcf.run("evaluate", ratings, "--splits", 1, "--by-time").splitlines()
    assert printed[0].split() == ["ddcf", "multi-vae+", "ease", "popularity"]
    assert printed[-1].startswith("coverage@10")
    assert not ddcf.home.exists()
