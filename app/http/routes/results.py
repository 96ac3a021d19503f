"""What becomes of the lists: statistics and experiments."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from app.http.connections import Reply
from app.http.responses import as_json
from app.http.schemas.results import (
    Activity,
    ActivityOptions,
    ExperimentResult,
    Experiments,
    NewExperiment,
    Stats,
    StatsOptions,
)
from app.serving.reports import described
from app.serving.service import Served

router = APIRouter(tags=["Results"])


@router.get("/stats")
def get_stats(service: Served, options: Annotated[StatsOptions, Query()]) -> Stats:
    """Lists of all workers and replicas, and the events that came with their `list_id`."""
    return {"by": options.by, "days": options.days, "rows": service.reports.stats(options.by, options.days)}


@router.get("/stats/activity")
async def get_activity(service: Served, options: Annotated[ActivityOptions, Query()]) -> Activity:
    """The stored ratings and events of each day, imported ones too."""
    async with service.reports.scanning:
        return {"rows": await service.run(lambda: service.reports.activity(options.days, options.item))}


@router.get("/experiments")
def list_experiments(service: Served) -> Experiments:
    """Newest first. Look as often as you like: the intervals allow for it."""
    return {"experiments": service.reports.experiments()}


@router.post("/experiments", status_code=201, response_model=ExperimentResult)
async def start_experiment(service: Served, options: NewExperiment) -> Reply:
    """A share of the users, always the same ones, get another model or the trending list. One at a time."""
    return as_json(described(await service.start_experiment(options.model, options.share, options.goal)), 201)


@router.delete("/experiments/current")
def end_experiment(service: Served) -> ExperimentResult:
    """Everyone gets the active model again. The result is kept."""
    if not (experiment := service.store.end_experiment()):
        raise HTTPException(404, "No experiment is running. GET /experiments shows the past ones.")
    return described(experiment)
