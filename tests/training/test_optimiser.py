"""Steps of some rows against Adam's steps of whole tables."""

import numpy as np
import torch

from training.config import Config
from training.ddcf.networks import Networks
from training.ddcf.optimiser import Optimiser
from training.ddcf.seeding import Seeds

ITEMS = 40


def test_sparse_gradients_lead_where_dense_ones_do():
    seeds, found = Seeds(np.ones(ITEMS, "f4"), np.ones((ITEMS, 4), "f4"), np.zeros((ITEMS, 2), "f4")), []
    for sparse in (False, True):
        torch.manual_seed(0)
        optimiser = Optimiser(Networks(seeds, Config(dimensions=4)), 0.001)
        v = optimiser.networks.preference.v
        for step in range(1000):
            gradient = (torch.randn_like(v) + 1) * (torch.rand(ITEMS, 1) < 0.1) * (step < 800)
            v.grad = gradient.to_sparse(1) if sparse else gradient
            optimiser.step(decay=0.001)
        optimiser.sweep(decay=0.001)
        found.append(optimiser.average.preference.v)
    torch.testing.assert_close(*found, rtol=0, atol=0.01)
