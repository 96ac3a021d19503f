"""Which epoch's weights are kept."""

import pytest

from training.config import Config
from training.ddcf.fit import kept_epoch


@pytest.mark.parametrize(
    ("scores", "unordered", "in_order"),
    [([None, None], None, None), ([0.1, 0.2, 0.195, 0.196], 2, 4), ([0.1, 0.2, 0.195, 0.18, 0.16], 2, 3)],
)
def test_in_order_a_late_epoch_is_kept_unless_it_is_clearly_worse(scores, unordered, in_order):
    curve = [{"stage": "preferences", "loss": 1, "ndcg": score} for score in scores]
    assert kept_epoch(curve, Config()) == unordered
    assert kept_epoch(curve, Config(half_life=5)) == in_order
