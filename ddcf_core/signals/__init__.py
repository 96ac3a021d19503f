"""The terms of an item's score. Each signal's training half is the file of its name in `training.signals`."""

from ddcf_core.signals.base import Signal
from ddcf_core.signals.dislikes import Dislikes
from ddcf_core.signals.fatigue import Fatigue
from ddcf_core.signals.links import Neighbours, Sequels
from ddcf_core.signals.popularity import Popularity
from ddcf_core.signals.preference import Preference
from ddcf_core.signals.repeats import Repeats
from ddcf_core.signals.taste import Taste
from ddcf_core.signals.text import Text
from ddcf_core.signals.trends import Trends

SIGNALS: tuple[type[Signal], ...] = (
    Preference,
    Popularity,
    Taste,
    Neighbours,
    Sequels,
    Text,
    Repeats,
    Trends,
    Fatigue,
    Dislikes,
)
