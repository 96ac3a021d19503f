"""What an experiment has shown so far, in a form that stays valid however often someone looks.

The measure is events per user, since one user's clicks are not independent of each other. The interval
holds each ratio r for which mean(test) − r · mean(control) lies within k standard errors of zero (Fieller's
method). A fixed test would take k = 1.96. Here k comes from a normal mixture of likelihood ratios, which
by Ville's inequality exceeds 1/α at any time at all with a chance of at most α.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from typing_extensions import TypedDict

from ddcf_core.results.experiments import CONTROL, TEST, Histogram

ALPHA = 0.05
LIKELY_LIFT = 0.1  # The mixture's spread: lifts of about this size are found soonest.
NEGLIGIBLE = 0.02
LEAST_TAKERS = 25  # To be expected in the smaller arm, for means to be about normal.
CAPPED_SHARE, LEAST_CAP = 0.001, 10  # One crawler must not drown out everyone else.


class Interval(TypedDict):
    """An estimate with its 95% interval. `high` is null where there is no upper bound yet."""

    value: float
    low: float
    high: float | None


class ArmResult(TypedDict):
    """`users` got a list, and `takers` of them answered one with an event that counts."""

    users: int
    takers: int
    events: int
    per_user: float


class Finding(TypedDict):
    """`lift` is the test arm's events per user over the control's, less one."""

    arms: dict[str, ArmResult]
    lift: Interval | None
    winner: str | None
    verdict: str


class Arm(NamedTuple):
    users: int
    takers: int
    total: int
    squares: int

    @classmethod
    def of(cls, histogram: Histogram, cap: int) -> Self:
        events, users = np.array(histogram, np.int64).reshape(-1, 2).T
        events = np.minimum(events, cap)
        return cls(
            int(users.sum()), int(users[events > 0].sum()), int(users @ events), int(users @ events**2)
        )

    @property
    def mean(self) -> float:
        return self.total / max(self.users, 1)

    @property
    def variance(self) -> float:
        """Among users, with one event's worth added, so that an arm of zeros is not taken for certain."""
        return max(self.squares / max(self.users, 1) - self.mean**2, 0) + 1 / max(self.users, 1)


def rate(events: int, lists: int) -> Interval:
    """Events per list, with the score interval of a Poisson count."""
    centre, reach = events + 1.96**2 / 2, 1.96 * math.sqrt(events + 1.96**2 / 4)
    return {"value": events / lists, "low": max(centre - reach, 0) / lists, "high": (centre + reach) / lists}


def finding(control: Histogram, test: Histogram, share: float, ended: bool = False) -> Finding:
    cap = _cap([*control, *test])
    arms = {CONTROL: Arm.of(control, cap), TEST: Arm.of(test, cap)}
    both = Arm.of([*control, *test], cap)
    lift, winner = None, None
    if not both.takers:
        verdict = "too early: no event that counts has come with the `list_id` of one of its lists"
    else:
        # The variance of the lift, if the arms are alike, is this over the number of users.
        noise = both.variance / both.mean**2 / (share * (1 - share))
        least = LEAST_TAKERS * both.users / both.takers / min(share, 1 - share)
        if both.users >= least and arms[CONTROL].users and arms[TEST].users:
            lift = _lift(arms[CONTROL], arms[TEST], _standard_errors(noise / both.users))
        winner, verdict = _verdict(lift, both.users, noise, least)
    if ended and verdict.startswith("too early"):
        verdict = "ended too early to tell" + (f": the lift is {_range(lift)}" if lift else "")
    results = {
        name: ArmResult(users=arm.users, takers=arm.takers, events=arm.total, per_user=arm.mean)
        for name, arm in arms.items()
    }
    return {"arms": results, "lift": lift, "winner": winner, "verdict": verdict}


def _cap(histogram: Histogram) -> int:
    """The most events that count for one user. It takes no notice of the arms."""
    spare = CAPPED_SHARE * sum(users for _, users in histogram) + 1
    for events, users in sorted(histogram, reverse=True):
        if (spare := spare - users) < 0:
            return max(events, LEAST_CAP)
    return LEAST_CAP


def _standard_errors(variance: float) -> float:
    """k, for a lift that is measured with this variance."""
    information = LIKELY_LIFT**2 / variance
    return math.sqrt((1 + 1 / information) * (math.log1p(information) - 2 * math.log(ALPHA)))


def _lift(control: Arm, test: Arm, k: float) -> Interval:
    # The ratios r within reach are those with a·r² − 2b·r + c ≤ 0.
    a, c = (arm.mean**2 - k**2 * arm.variance / arm.users for arm in (control, test))
    b = control.mean * test.mean
    far = b + math.sqrt(max(b**2 - a * c, 0))
    return {
        "value": test.mean / (control.mean or 1 / control.users) - 1,
        "low": c / far - 1 if c > 0 and far else -1.0,
        "high": far / a - 1 if a > 0 else None,
    }


def _verdict(lift: Interval | None, users: int, noise: float, least: float) -> tuple[str | None, str]:
    sought = LIKELY_LIFT
    if lift:
        low, high = lift["low"], math.inf if lift["high"] is None else lift["high"]
        if low > 0:
            return TEST, f"the test arm is better: {lift['value']:+.1%} events per user ({_range(lift)})"
        if high < 0:
            return CONTROL, f"the test arm is worse: {lift['value']:+.1%} events per user ({_range(lift)})"
        if max(high, -low) < NEGLIGIBLE:
            return None, f"no difference that matters: the lift is {_range(lift)}"
        # Once a lift of the likely size would have shown, the question is a smaller one.
        if _users_for(sought, noise) <= users:
            sought = max(abs(lift["value"]), NEGLIGIBLE)
    more = max(_users_for(sought, noise), least, 1.1 * users) - users
    roughly = max(round(more, 1 - int(math.log10(max(more, 1)))), 10)
    verdict = f"too early: about {roughly:,.0f} more users to tell a lift of {sought:.0%}"
    return None, verdict + (f"; so far it is {_range(lift)}" if lift else "")


def _users_for(lift: float, noise: float) -> float:
    """With how many users the interval reaches no further than this lift."""
    users = noise / lift**2
    for _ in range(20):
        users = noise * (_standard_errors(noise / users) / lift) ** 2
    return users


def _range(lift: Interval) -> str:
    if lift["high"] is None:
        return f"at least {lift['low']:+.1%}"
    return f"between {lift['low']:+.1%} and {lift['high']:+.1%}"
