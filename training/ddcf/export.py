"""From torch networks to the NumPy tables that inference reads."""

import numpy as np
import torch
from torch import Tensor

from ddcf_core.arrays import Floats
from ddcf_core.model.tables import Encoder, Manifest, Model, Tables
from ddcf_core.records.histories import Histories
from ddcf_core.signals.preference import Preference
from training.dataset import Dataset
from training.ddcf import networks


@torch.no_grad()
def export(
    trained: networks.Networks, temperature: float, manifest: Manifest, dataset: Dataset, histories: Histories
) -> Model:
    """The networks as a model that can score. It has no other signals or lookup tables yet."""
    everything, nothing = slice(None), np.zeros((0, 0), np.float32)
    embeddings, carry = trained.preference.first_layer()
    tables = Tables(
        gamma=nothing,
        fingerprints=np.zeros(0, np.uint64),
        phi=_array(trained.intent.log_phi(everything, temperature).exp()),
        beta=_array(trained.intent.log_beta(everything).exp()),
        v=_array(trained.preference.vectors(everything)),
        bias=_array(trained.preference.bias),
        counts=dataset.counts(histories),
        likes=dataset.counts(histories.likes),
        likeness=nothing,
        intent=_encoder(trained.intent.encoder, trained.intent.encoder.embeddings, 1 / temperature),
        preference=_encoder(trained.preference.encoder, embeddings, 1),
    )
    return Model(manifest, dataset.user_ids, dataset.item_ids, tables, [Preference()]).with_scoring(
        carry=carry
    )


def _encoder(encoder: networks.Encoder, embeddings: Tensor, output_gain: float) -> Encoder:
    """With the constant factors folded into the weights."""
    return Encoder(
        _array(networks.INPUT_GAIN * embeddings),
        _array(encoder.hidden_bias),
        _array(output_gain * encoder.mean.weight.T),
        _array(output_gain * encoder.mean.bias),
    )


def _array(tensor: Tensor) -> Floats:
    return tensor.cpu().numpy().copy()
