"""NumPy inference against the torch networks, and the links against their definitions."""

import numpy as np
import pytest
import torch

from ddcf_core.model.encoders import carried, infer_intents
from ddcf_core.profiles import profiles_of
from ddcf_core.records.histories import Histories
from tests.support.models import as_log, planted, scores, series
from training.config import Config
from training.dataset import Dataset
from training.ddcf import batches
from training.ddcf.derived import renumbered, with_likeness
from training.ddcf.export import export
from training.ddcf.networks import Networks, tailor
from training.ddcf.seeding import seeds_for
from training.signals import Lesson, neighbours, sequels


@pytest.mark.parametrize(("preset", "half_life"), [("default", None), ("default", 3), ("paper", None)])
def test_inference_matches_the_networks(preset, half_life, monkeypatch):
    truth, trained = planted()
    config, rng = Config.of(preset, input_dropout=0, half_life=half_life), np.random.default_rng(0)
    dataset = Dataset.of(as_log(truth.ratings))
    histories = dataset.histories.rows(np.arange(40))
    times = rng.integers(15, size=len(histories.items))
    histories = Histories.of(40, histories.users, histories.items, histories.strengths, times)
    monkeypatch.setattr(batches, "_cut", lambda _, hidden, *__: (hidden, hidden))  # Show whole histories.
    seeds = seeds_for(dataset, dataset.histories, trained.channels, config.dimensions, None, rng)
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")
    networks = Networks(seeds, config).eval().requires_grad_(False)
    for weight in networks.parameters():
        weight += 0.05 * torch.randn_like(weight)  # No bias may pass by being zero.

    batch = batches.Batcher(config, 0, seeds.counts, torch.device("cpu"))(histories, rng)
    logits = networks.intent.encoder(batch.items, batch.seen, batch.seen.values[None]).mean[0]
    gamma = (logits / config.temperature).softmax(dim=1)
    top, channels = gamma.topk(config.top_channels)
    phi = networks.intent.log_phi(batch.items, config.temperature).exp()
    v = networks.preference.vectors(batch.items)
    u = networks.preference(batch, v, tailor(batch.shown, phi, channels, config.context)).mean
    per_channel = u @ v.T + networks.preference.bias
    expected = ((top / top.sum(dim=1, keepdim=True)).T[..., None] * per_channel).sum(dim=0)  # Equation 10

    model = export(networks, config.temperature, trained.manifest, dataset, histories)
    model = model.with_scoring(
        context=config.context, half_life=half_life, blend={"preference": 1.0}, absences=[]
    )
    np.testing.assert_allclose(infer_intents(model, histories), gamma, atol=1e-5)
    profiles = profiles_of(model, histories, infer_intents(model, histories))
    embeddings = [profile.embeddings for profile in profiles] + carried(model, histories)[:, None]
    np.testing.assert_allclose(embeddings, u.transpose(0, 1), atol=1e-4)
    np.testing.assert_allclose(scores(model, profiles, [None] * 40), expected, atol=1e-4)
    steered = scores(model, profiles, [{int(channel): 1.0} for channel in channels[:, 1]])
    np.testing.assert_allclose(steered, per_channel[1], atol=1e-4)

    order = rng.permutation(model.channels)
    moved = renumbered(with_likeness(model, model.tables.v), order)
    np.testing.assert_allclose(infer_intents(moved, histories), gamma[:, order], atol=1e-5)
    assert order[moved.item_intents].tolist() == model.item_intents.tolist()


def test_ease_solves_its_regression():
    dataset = Dataset.of(as_log(planted()[0].ratings))
    matrix = dataset.matrix(dataset.histories, dataset.histories.strengths)
    weights, dense = neighbours.ease(neighbours.gram(matrix, 300), 50), matrix.toarray()[:, :300]
    for item in (0, 255, 299):
        others = np.delete(dense, item, axis=1)
        expected = np.linalg.solve(others.T @ others + 50 * np.eye(299), others.T @ dense[:, item])
        np.testing.assert_allclose(weights[:, item], np.insert(expected, item, 0), atol=1e-5)


def test_an_items_strongest_sequel_is_the_one_rated_next():
    dataset = Dataset.of(as_log(series()))
    found = sequels.learn(
        Lesson(None, dataset, dataset.histories, Config(neighbours=5), np.random.default_rng(0))
    )
    numbers = np.array(dataset.item_ids, int)
    assert np.mean(numbers[found.targets[found.starts[:-1]]] == (numbers + 1) % 120) > 0.95
