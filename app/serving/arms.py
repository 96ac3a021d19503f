"""The way of every list: to the arm of its user, if an experiment is running, and then to be counted."""

from contextlib import suppress
from dataclasses import replace

from app.serving.cache import ProfileCache
from app.serving.follower import Follower
from app.serving.lists import ListQueue
from app.serving.tally import Tally
from app.serving.threads import Threads
from ddcf_core.lists.replies import ItemList
from ddcf_core.recommender import Ask, NoModelError
from ddcf_core.results.experiments import TEST, TRENDING, Experiment
from ddcf_core.results.renumbering import Renumbering, steering

REMEMBERED = 50_000  # users


class Arms:
    def __init__(
        self, active: Follower, tested: Follower, cache: ProfileCache, threads: Threads, tally: Tally
    ) -> None:
        self._active, self._tested, self._tally = active, tested, tally
        self._control, self._test = (ListQueue(each, cache, threads, tally) for each in (active, tested))
        self._renumbering: Renumbering | None = None
        self._entered: dict[int, tuple[str, int]] = {}  # Spares returning users a hash and a write.

    async def answer(self, ask: Ask) -> ItemList:
        """The list, with its id and arm."""
        # Answering catches up with the database. If an experiment began or ended meanwhile, answer again.
        while True:
            experiment = self._active.experiment
            if (
                experiment is None
                or ask.user_id is None
                or not (self._is_ready(experiment) or await self._gets_ready(experiment))
            ):
                reply = await self._control.answer(ask)
                if ask.user_id is None or self._active.experiment is experiment:
                    return self._tally.stamp(ask, reply)
                continue
            key = hash(ask.user_id) ^ experiment.id
            arm, token = (entered := self._entered.get(key)) or experiment.draw(ask.user_id)
            found = await (self._in_test_arm(ask, experiment) if arm == TEST else self._control.answer(ask))
            if found and self._active.experiment is experiment:
                if not entered and self._tally.enter(experiment.id, token):
                    if len(self._entered) >= REMEMBERED:
                        self._entered.clear()
                    self._entered[key] = arm, token
                return self._tally.stamp(ask, found, arm, experiment.id, token)

    def _is_ready(self, experiment: Experiment) -> bool:
        """While the model under test is not loaded, neither arm is counted."""
        return experiment.model == TRENDING or experiment.model == self._tested.serving

    async def _gets_ready(self, experiment: Experiment) -> bool:
        await self._tested.catch_up()
        return self._is_ready(experiment)

    async def _in_test_arm(self, ask: Ask, experiment: Experiment) -> ItemList | None:
        """None if the experiment turns out to be over."""
        if not experiment.tested_model:
            return await self._control.answer(_trending(ask))
        models = self._active.require().model, self._tested.require().model
        if not (self._renumbering and self._renumbering.is_of(*models)):
            self._renumbering = Renumbering(*models)
        numbers, asked, reply = self._renumbering, steering(models[0], ask), None
        with suppress(NoModelError):
            reply = numbers.back(await self._test.answer(numbers.forth(ask, asked)), asked)
        if self._tested.experiment != experiment:
            await self._active.catch_up()
        return reply


def _trending(ask: Ask) -> Ask:
    """Lists that start from items, not from the user, and charts are the same in both arms."""
    if ask.similar_to or ask.together_with or ask.basket or ask.chart:
        return ask
    return replace(ask, chart="trending", impersonal=True)
