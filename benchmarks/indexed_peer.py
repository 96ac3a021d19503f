"""The serving peer's vector index: whichever of Faiss's is quicker at the recall that we must reach."""

import time
from pathlib import Path
from typing import Any

import click
import faiss
import numpy as np

RECALL = 0.98
USERS = 300
KINDS = {"IVF4096,Flat": "nprobe", "HNSW16,Flat": "efSearch"}


def unseen(index: Any, user: Any, seen: Any, n: int) -> tuple[Any, Any]:
    """The best items and their scores. As `implicit.ann` does, it asks for as many more as are seen."""
    [scores], [items] = index.search(user[None], n + len(seen))
    kept = np.flatnonzero((items[:, None] != seen).all(axis=1) & (items >= 0))[:n]
    return items[kept], scores[kept]


def prepare(als: Any, rated: Any, folder: Path) -> None:
    users = np.random.default_rng(0).choice(rated.shape[0], USERS, replace=False)
    exact, _ = als.recommend(users, rated[users])
    asks = [(als.user_factors[user], rated[user].indices) for user in users]
    outcomes = []
    for kind, parameter in KINDS.items():
        faiss.omp_set_num_threads(2)
        index = faiss.index_factory(als.factors, kind, faiss.METRIC_INNER_PRODUCT)
        index.train(als.item_factors[np.random.default_rng(0).permutation(rated.shape[1])[:160_000]])
        index.add(als.item_factors)
        faiss.omp_set_num_threads(1)
        for effort in np.unique(np.geomspace(1, 2048, 23).round().astype(int)).tolist():
            faiss.ParameterSpace().set_index_parameter(index, parameter, effort)
            started = time.thread_time()
            found = [unseen(index, *ask, 10)[0] for ask in asks]
            seconds = (time.thread_time() - started) / USERS
            if (recall := np.mean([*map(np.isin, exact, found)])) >= RECALL:
                break
        click.echo(f"{kind} at {parameter}={effort}: recall {recall:.3f} in {seconds * 1e6:.0f} µs", err=True)
        outcomes.append((max(RECALL - recall, 0), seconds))
        if outcomes[-1] == min(outcomes):
            faiss.write_index(index, str(folder / "index.faiss"))


def load(folder: Path) -> Any:
    faiss.omp_set_num_threads(1)
    return faiss.read_index(str(folder / "index.faiss"))
