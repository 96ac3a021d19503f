"""Models beside the simple methods, on the same replay."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import replace
from typing import TypedDict

import numpy as np

from ddcf_core.catalogue import Catalogue
from ddcf_core.lists.asks import Repeating
from ddcf_core.lists.query import Query
from ddcf_core.model.tables import Model
from ddcf_core.recommender import Ask, Plan, Recommender
from ddcf_core.scores.orders import best
from training.evaluation.metrics import ndcg_of
from training.evaluation.peers import Peers
from training.evaluation.replay import Replay

NEW, ALL = "new to the user", "repeats allowed"
MODES: dict[str, Repeating] = {NEW: "never", ALL: "allow"}
PEERS = ("trending", "faded ease", "buy again")


class Judgement(TypedDict):
    visits: int
    ndcg: dict[str, float]  # at 10, by method


def judge(
    replay: Replay, models: Mapping[str, Model], visits: Container[int] | None = None
) -> dict[str, Judgement]:
    """NDCG@10 on some of the visits, or all. The models may differ in their blends alone.

    Each simple method counts with the setting that does best on these very visits.
    """
    first = next(iter(models.values()))
    recommender, peers, ask = Recommender(Catalogue(first)), Peers(replay, first), Ask()
    modes = [NEW, ALL] if replay.repeating else [NEW]
    gains: dict[str, dict[str, list[list[float]]]] = {mode: defaultdict(list) for mode in modes}
    for number, visit in enumerate(replay.walk(first)):
        peers.hear(visit)
        if not len(visit.wanted) or (visits is not None and number not in visits):
            continue
        scenes = {name: replace(visit.scene, model=model) for name, model in models.items()}
        theirs = peers.scores(visit)
        for mode in modes:
            if not (wanted := {*(visit.wanted[~visit.again] if mode == NEW else visit.wanted).tolist()}):
                continue
            query = Query(visit.profile, repeats=MODES[mode], allowed=visit.existing)
            plans = [Plan(ask, replace(query, scene=scene)) for scene in scenes.values()]
            for name, listing in zip(scenes, recommender.rank(plans), strict=True):
                gains[mode][name].append([ndcg_of(listing.items, wanted)])
            eligible = query.eligible(visit.scene)
            for name in PEERS if mode == ALL else PEERS[:-1]:
                lists = (best(scores, eligible, 10).tolist() for scores in theirs[name].astype(np.float32))
                gains[mode][name].append([ndcg_of(items, wanted) for items in lists])
    return {
        mode: {
            "visits": len(found[PEERS[0]]),
            "ndcg": {name: float(np.mean(each, axis=0).max()) for name, each in found.items()},
        }
        for mode, found in gains.items()
        if found
    }
