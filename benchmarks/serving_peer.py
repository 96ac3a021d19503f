"""The serving peer: an `async def` FastAPI route over implicit's ALS, all in memory.

python -m benchmarks.serving_peer FOLDER PORT
"""

import gc
import sqlite3
import sys
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import orjson
import scipy.sparse
import uvicorn
from fastapi import FastAPI, Query
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from ddcf_core.records.events import GUEST, Log


def prepare(log: Log, prices: Mapping[str, Any], dimensions: int, folder: Path, indexed: bool) -> None:
    """Exact serving costs the same however good the factors are, so only an index gets a full fit."""
    log, shape = log.take(log.users != GUEST), (len(log.user_ids), len(log.item_ids))
    rated = scipy.sparse.csr_matrix((np.ones(len(log), np.float32), (log.users, log.items)), shape).sign()
    np.save(folder / "prices.npy", np.array([prices.get(item) for item in log.item_ids], float))
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(factors=dimensions, iterations=15 if indexed else 2, random_state=0)
        als.fit(rated, show_progress=False)
    als.save(folder / "als.npz")
    scipy.sparse.save_npz(folder / "rated.npz", rated, compressed=False)
    if indexed:
        from benchmarks import indexed_peer

        indexed_peer.prepare(als, rated, folder)
    (folder / "ids.json").write_bytes(orjson.dumps([log.user_ids, log.item_ids]))


def create_app(folder: Path) -> FastAPI:
    threadpool_limits(1, "blas")
    als = AlternatingLeastSquares.load(folder / "als.npz")
    als.num_threads = 1
    rated = scipy.sparse.load_npz(folder / "rated.npz")
    user_ids, item_ids = orjson.loads((folder / "ids.json").read_bytes())
    users, items = ({name: index for index, name in enumerate(ids)} for ids in (user_ids, item_ids))
    prices, app = np.load(folder / "prices.npy"), FastAPI()
    database = sqlite3.connect(folder / f"events-{time.time_ns()}.db", isolation_level=None)
    # Less durable than the product, which waits for the disk before it answers.
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE events (u, i, kind, at)"
    )
    histories: dict[int, Any] = {}  # of the users with live events

    @cache
    def dearer(limit: float) -> Any:
        return np.flatnonzero(~(prices < limit))

    def reply(best: Any, scores: Any, **subject: str) -> dict[str, Any]:
        listed = zip(best.tolist(), scores.tolist(), strict=True)
        return subject | {"items": [{"item_id": item_ids[i], "score": score} for i, score in listed]}

    @app.get("/users/{user_id}/recommendations")
    async def recommend(
        user_id: str, n: int = 10, exclude: Annotated[list[str] | None, Query()] = None
    ) -> dict[str, Any]:
        user, unwanted = users[user_id], [items[item] for item in exclude or () if item in items]
        return reply(*als.recommend(user, rated[user], N=n, filter_items=unwanted or None), user_id=user_id)

    if (folder / "index.faiss").exists():
        from benchmarks import indexed_peer

        index = indexed_peer.load(folder)

        @app.get("/users/{user_id}/indexed")
        async def indexed(
            user_id: str, exclude: Annotated[list[str], Query()], n: int = 10
        ) -> dict[str, Any]:
            user, unwanted = users[user_id], [items[item] for item in exclude if item in items]
            seen = np.append(rated.indices[rated.indptr[user] : rated.indptr[user + 1]], unwanted)
            return reply(*indexed_peer.unseen(index, als.user_factors[user], seen, n), user_id=user_id)

    @app.get("/users/{user_id}/cheap")
    async def filtered(user_id: str, below: float) -> dict[str, Any]:
        user = users[user_id]
        own = histories[user] if user in histories else rated[user]
        return reply(*als.recommend(user, own, filter_items=dearer(below)), user_id=user_id)

    @app.get("/items/{item_id}/together")
    async def together(item_id: str) -> dict[str, Any]:
        best, scores = als.similar_items(items[item_id], N=11)
        return reply(best[1:], scores[1:], item_id=item_id)

    @app.post("/users/{user_id}/rank")
    async def rank(user_id: str, body: dict[str, list[str]]) -> dict[str, Any]:
        among = np.array([items[item] for item in body["item_ids"]])
        scores = als.item_factors[among] @ als.user_factors[users[user_id]]
        order = np.argsort(-scores)
        return reply(among[order], scores[order], user_id=user_id)

    @app.post("/events")
    async def record(body: dict[str, list[dict[str, str]]]) -> dict[str, int]:
        for event in body["events"]:
            database.execute("INSERT INTO events VALUES (?, ?, ?, ?)", (*event.values(), time.time()))
            user = users[event["user_id"]]
            own = np.union1d(
                histories[user].indices if user in histories else rated[user].indices,
                [items[event["item_id"]]],
            )
            histories[user] = scipy.sparse.csr_matrix(
                (np.ones(len(own), np.float32), own, [0, len(own)]), (1, len(items))
            )
            als.user_factors[user] = als.recalculate_user(user, histories[user])
        return {"received": len(body["events"])}

    @app.get("/readyz")
    async def ready() -> None:
        gc.freeze()  # As the product does: it spares the peer's p99 the full collections.

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(Path(sys.argv[1])), port=int(sys.argv[2]), log_level="warning", access_log=False)
