"""The ranking metrics of Section 4.1, and how many channels are in use."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ddcf_core.arrays import Floats, Ints, Mask, pair_keys
from ddcf_core.records.histories import Histories

DISCOUNTS: list[float] = (1 / np.log2(np.arange(10) + 2)).tolist()


def padded(lists: Iterable[Sequence[int] | Ints], length: int = 10) -> Ints:
    """Lists as one array, with −1 past the end of a short one."""
    rows = [[*items, *[-1] * (length - len(items))] for items in lists]
    return np.array(rows, np.int64).reshape(-1, length)


def hits(lists: Ints, wanted: Histories) -> Mask:
    """Whether each listed item [users, places] is one that its user wants."""
    return np.isin(pair_keys(np.arange(len(lists))[:, None], lists), pair_keys(wanted.users, wanted.items))


def ranking_metrics(lists: Ints, wanted: Histories, cutoffs: Sequence[int] = (5, 10)) -> dict[str, float]:
    """Means over the users, all of whom want something. MAP@K divides by K, as the paper's figures do."""
    found = hits(lists, wanted)
    metrics: dict[str, Floats] = {}
    for k in cutoffs:
        hit, places = found[:, :k], np.arange(1, k + 1)
        discount = 1 / np.log2(places + 1)
        metrics |= {
            f"precision@{k}": hit.mean(axis=1),
            f"recall@{k}": hit.sum(axis=1) / wanted.lengths,
            f"map@{k}": (hit * hit.cumsum(axis=1) / places).mean(axis=1),
            f"ndcg@{k}": hit @ discount / discount.cumsum()[np.minimum(wanted.lengths, k) - 1],
        }
    return {name: float(values.mean()) for name, values in metrics.items()}


def ndcg_of(items: Sequence[int], wanted: Collection[int]) -> float:
    """NDCG@10 of one list."""
    gained = sum(gain for item, gain in zip(items, DISCOUNTS, strict=False) if item in wanted)
    return gained / sum(DISCOUNTS[: len(wanted)])


def channels_in_use(gamma: Floats) -> float:
    """exp(entropy) of the users' top channels: K when all lead equally often, and 1 after a collapse."""
    counts = np.bincount(gamma.argmax(axis=1))
    shares = counts[counts > 0] / len(gamma)
    return float(np.exp(-(shares * np.log(shares)).sum()))
