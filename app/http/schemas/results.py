"""Statistics and experiments: what is asked, and what is answered."""

from datetime import datetime

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.http.schemas.bodies import Body, example
from app.http.schemas.fields import Kind, Name
from app.limits import MAX_DAYS
from ddcf_core.db.results import Dimension
from ddcf_core.results.verdicts import Finding, Interval


class StatsOptions(BaseModel):
    by: Dimension = "scenario"
    days: int = Field(7, ge=1, le=MAX_DAYS, description="UTC days, today included")


class ActivityOptions(BaseModel):
    days: int = Field(30, ge=1, le=MAX_DAYS, description="UTC days, up to the newest one with data")
    item: Name | None = Field(None, description="Counts this item's alone")


class NewExperiment(Body):
    model_config = example({"model": "trending", "share": 0.1})
    model: Name = Field(description='What the test arm gets: a model\'s id, or "trending"')
    share: float = Field(0.1, gt=0, lt=1, description="Of the users, in the test arm")
    goal: Kind | None = Field(None, description="The kind of event that counts; by default any interest")


class StatsRow(TypedDict):
    """`key` is null for lists without a scenario or an arm. `rates` are events per list."""

    key: str | None
    lists: int
    events: dict[str, int]
    rates: dict[str, Interval]


class Stats(TypedDict):
    by: str
    days: int
    rows: list[StatsRow]


class DayActivity(TypedDict):
    day: str
    ratings: int
    events: dict[str, int]


class Activity(TypedDict):
    rows: list[DayActivity]


class ExperimentResult(Finding):
    """`control` is the model that was active at the start. `ended_at` is null while it runs."""

    id: int
    model: str
    control: str
    share: float
    goal: str | None
    started_at: datetime
    ended_at: datetime | None


class Experiments(TypedDict):
    experiments: list[ExperimentResult]
