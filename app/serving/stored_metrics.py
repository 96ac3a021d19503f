"""The metrics that come from the database. Every replica gives the same, and they outlast restarts."""

from collections import Counter

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from app.serving.reports import Reports
from ddcf_core.db.results import LISTS

MOST_KINDS = 20
LABELS = ["scenario", "strategy", "arm"]


def stored_metrics(reports: Reports) -> list[Metric]:
    return [*_results(reports), *_experiment(reports), *_training(reports)]


def _results(reports: Reports) -> list[Metric]:
    lists = CounterMetricFamily("ddcf_lists", "Lists served by all replicas", labels=LABELS)
    events = CounterMetricFamily("ddcf_list_events", "Events credited to lists", labels=[*LABELS, "kind"])
    totals = reports.totals()
    kinds = dict(sum(totals.values(), Counter()).most_common(MOST_KINDS + 1))
    for key, counts in totals.items():
        lists.add_metric(key, counts[LISTS])
        for kind in (counts.keys() & kinds) - {LISTS}:
            events.add_metric([*key, kind], counts[kind])
    return [lists, events]


def _experiment(reports: Reports) -> list[Metric]:
    users = GaugeMetricFamily("ddcf_experiment_users", "Users in the running experiment", labels=["arm"])
    lift = GaugeMetricFamily("ddcf_experiment_lift", "Its lift: value, low and high", labels=["bound"])
    for running in (each for each in reports.gauged() if not each["ended_at"]):
        for arm, result in running["arms"].items():
            users.add_metric([arm], result["users"])
        for bound, value in (running["lift"] or {}).items():
            if isinstance(value, float):
                lift.add_metric([bound], value)
    return [users, lift]


def _training(reports: Reports) -> list[Metric]:
    training = reports.training()
    success, run = training["last_success"], training["last_run"]
    gauges = {
        "last_success_timestamp_seconds": (
            "When a run last ended well",
            success.timestamp() if success else None,
        ),
        "interval_seconds": ("The pause between scheduled runs", training["every"]),
        "failing": ("1 if the last run failed or was held back", run["at"] != success if run else None),
    }
    return [
        GaugeMetricFamily(f"ddcf_training_{name}", text, value=value)
        for name, (text, value) in gauges.items()
    ]
