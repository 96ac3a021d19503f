"""Prometheus metrics. With several workers, `ddcf serve` names a shared folder before this is imported."""

import os
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

LATENCY = Histogram(
    "ddcf_request_duration_seconds",
    "Time from a request's head to its reply",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
LISTS = Counter("ddcf_recommendations_total", "Lists served", ["strategy"])
CACHE_HITS = Counter("ddcf_cache_hits_total", "Profiles found in a cache", ["layer"])
MEMORY_HITS, REDIS_HITS = CACHE_HITS.labels("memory"), CACHE_HITS.labels("redis")
CACHE_MISSES = Counter("ddcf_cache_misses_total", "Profiles computed from the database")
REDIS_ERRORS = Counter("ddcf_redis_errors_total", "Redis calls that failed or timed out")
RATINGS_WRITTEN = Counter("ddcf_ratings_written_total", "Ratings received and committed")
EVENTS_WRITTEN = Counter("ddcf_events_written_total", "Events received and committed")
MODEL_FAILURES = Counter("ddcf_model_load_failures_total", "Attempts to load a model that failed")

# Looking a series up by its labels costs more than counting in it.
latency_of = cache(LATENCY.labels)
lists_of = cache(LISTS.labels)


def exposition(model_id: str | None, stored: Sequence[Metric] | None) -> bytes:
    """The counts of all workers, and the present state as this one sees it. No `stored`: no database."""
    counts = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        counts = CollectorRegistry()
        MultiProcessCollector(counts)  # type: ignore[no-untyped-call]
    # Made anew for each scrape: a gauge shared by workers could never drop an old model's label.
    up = GaugeMetricFamily("ddcf_database_up", "1 if the database answers", value=stored is not None)
    model = GaugeMetricFamily("ddcf_model_info", "The model that is being served", labels=["model"])
    if model_id:
        model.add_metric([model_id], 1)
    return generate_latest(counts) + generate_latest(
        SimpleNamespace(collect=lambda: [up, model, *(stored or ())])
    )
