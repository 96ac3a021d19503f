"""The serving peer: an `async def` FastAPI route over implicit's ALS, all in memory.

python -m benchmarks.serving_peer FOLDER PORT
"""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any

import orjson
import scipy.sparse
import uvicorn
from fastapi import FastAPI, Query
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from ddcf_core.ratings import Ratings


def prepare(ratings: Ratings, dimensions: int, folder: Path) -> None:
    """Serving costs the same however good the factors are, so the fit is short."""
    rated = scipy.sparse.csr_matrix(([1.0] * len(ratings), (ratings.users, ratings.items)), dtype="float32")
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(factors=dimensions, iterations=2, random_state=0)
        als.fit(rated, show_progress=False)
    als.save(folder / "als.npz")
    scipy.sparse.save_npz(folder / "rated.npz", rated, compressed=False)
    (folder / "ids.json").write_bytes(orjson.dumps([ratings.user_ids, ratings.item_ids]))


def create_app(folder: Path) -> FastAPI:
    als = AlternatingLeastSquares.load(folder / "als.npz")
    rated = scipy.sparse.load_npz(folder / "rated.npz")
    user_ids, item_ids = orjson.loads((folder / "ids.json").read_bytes())
    users, items = ({name: index for index, name in enumerate(ids)} for ids in (user_ids, item_ids))
    app = FastAPI()

    @app.get("/users/{user_id}/recommendations")
    async def recommend(
        user_id: str, n: int = 10, exclude: Annotated[list[str] | None, Query()] = None
    ) -> dict[str, Any]:
        user, unwanted = users[user_id], [items[item] for item in exclude or () if item in items]
        best, scores = als.recommend(user, rated[user], N=n, filter_items=unwanted or None)
        listed = zip(best.tolist(), scores.tolist(), strict=True)
        return {
            "user_id": user_id,
            "items": [{"item_id": item_ids[i], "score": score} for i, score in listed],
        }

    @app.get("/readyz")
    async def ready() -> None:
        gc.freeze()  # As the product does: it spares the peer's p99 the full collections.

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(Path(sys.argv[1])), port=int(sys.argv[2]), log_level="warning", access_log=False)
