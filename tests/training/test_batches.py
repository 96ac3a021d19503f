"""What the networks are shown, and what they must predict, where they learn what comes next."""

import numpy as np
import pytest
import torch

from ddcf_core.records.histories import Histories
from training.config import Config
from training.ddcf import batches

USERS, ITEMS = 200, 30


def cut(times, dropout):
    """The items shown and the targets' weights, both [users, items]. A time below 0 means no rating."""
    users, items = np.nonzero(times >= 0)
    histories = Histories.of(USERS, users, items, np.ones(len(users), "f4"), times[users, items])
    config = Config(half_life=4, input_dropout=dropout)
    batcher = batches.Batcher(config, 0, np.ones(ITEMS, "f4"), torch.device("cpu"))
    batch, found = batcher(histories, np.random.default_rng(0)), np.zeros((2, USERS, ITEMS))
    for matrix, rows in zip(found, (batch.shown, batch.targets), strict=True):
        matrix[rows.rows, rows.columns] = rows.values
    return found[0] > 0, found[1]


@pytest.mark.parametrize("moments", [3, 10, 1000])
def test_the_targets_come_after_all_that_is_shown_and_the_next_count_most(moments):
    times = np.random.default_rng(moments).integers(-moments, moments, (USERS, ITEMS))
    shown, targets = cut(times, dropout=0)
    for own, seen, wanted in zip(times, shown, targets, strict=True):
        now = own[seen].max()
        assert seen.tolist() == ((own >= 0) & (own <= now)).tolist()
        assert not wanted[own <= now].any()
        ahead = wanted[own > now][np.argsort(own[own > now])]
        assert (np.diff(ahead) <= 0).all()
        assert (ahead[:1] > 0).all()
    assert np.mean(targets.any(axis=1)) > 0.5


def test_histories_of_one_moment_still_teach_through_their_hidden_ratings():
    shown, targets = cut(np.zeros((USERS, ITEMS)), dropout=0.3)
    assert (shown ^ (targets > 0)).all()
    assert 0.25 < np.mean(targets > 0) < 0.35


def test_an_epoch_has_every_user_and_a_bounded_number_of_cuts(monkeypatch):
    users = np.repeat([0, 2, 3], [1, 9, 400])
    histories = Histories.of(4, users, np.arange(410), np.ones(410, "f4"), np.arange(410))
    assert np.bincount(batches.epoch_of(histories, cut=False)).tolist() == [1, 0, 1, 1]
    assert np.bincount(batches.epoch_of(histories, cut=True)).tolist() == [1, 0, 3, 20]
    monkeypatch.setattr(batches, "MOST_CUTS", 6)
    assert np.bincount(batches.epoch_of(histories, cut=True)).tolist() == [1, 0, 1, 5]
