"""A ridge regression from the text of the model's items to their vectors, and an index of their words."""

import numpy as np
import scipy.sparse

from ddcf_core.arrays import Floats, Mask
from ddcf_core.model.encoders import infer_intents
from ddcf_core.model.kernels import top
from ddcf_core.profiles import profiles_of
from ddcf_core.records.items import Item
from ddcf_core.signals.text import MOST_READ, Text, closeness_to, preference
from ddcf_core.sparse import entries_of, starts_of
from ddcf_core.text.reader import MOST_TAUGHT, Reader
from ddcf_core.text.sentences import meanings_of
from ddcf_core.text.words import Bags, Wording
from training.evaluation.metrics import padded, ranking_metrics
from training.signals import Lesson

MOST_HOLDERS = 300  # A common word leads only to its most rated items.
RIDGE, STEPS = 0.5, 12
MEANING = 2.0  # The weight of a text model's embedding, beside the words.
TRUSTED = 10  # ratings, at which an item's vectors count half
CLOSENESSES = (6.0, 3.0, 12.0, 24.0)  # Its weight beside the preference's; the first is the usual one.
HIDDEN_SHARE, MOST_HIDDEN, MOST_USERS, LEAST_USERS = 0.2, 2000, 1500, 30
NO_FILE = np.zeros(0, np.uint8)


def learn(lesson: Lesson) -> Text | None:
    model, catalogue, text_model = lesson.model, lesson.dataset.catalogue, lesson.dataset.text_model
    if not (lesson.config.text and catalogue):
        return None
    wordings = [Wording.of(catalogue.get(item) or Item(item)) for item in model.item_ids[:MOST_TAUGHT]]
    bags = Bags.of(wordings)
    if not len(bags.words):
        return None
    course = _Course(lesson, bags, meanings_of(wordings, text_model))
    reader, tuned = course.reader(course.described), [s.mix for s in lesson.earlier if isinstance(s, Text)]
    text = Text(
        **vars(reader),
        mix=tuned[0] if tuned else _mix(course.best_closeness()),
        network=text_model.network if text_model else NO_FILE,
        tokenizer=text_model.tokenizer if text_model else NO_FILE,
        checksums=np.zeros(0, np.uint32),
        positions=np.zeros(0, int),
        **reader.read(model, [])[1]._asdict(),
    )
    latest = model.outside_ids[-MOST_READ:]
    placed = enumerate(latest, model.size - len(latest))
    return text.met(model, model.size, {at: catalogue[item] for at, item in placed if item in catalogue})


def _mix(closeness: float) -> Floats:
    return np.array([1, closeness], np.float32) / (1 + closeness / CLOSENESSES[0]) * 2


class _Course:
    """The texts of the model's most rated items."""

    def __init__(self, lesson: Lesson, bags: Bags, meanings: Floats) -> None:
        self.lesson, self.meanings, self.vocabulary = lesson, meanings, bags.vocabulary()
        self.bags = bags.weighed(*self.vocabulary)
        self.described = np.diff(self.bags.starts) > 0

    def reader(self, teaching: Mask) -> Reader:
        """What some of the items teach."""
        model, items, (keys, rarities) = self.lesson.model, np.flatnonzero(teaching), self.vocabulary
        tables, (starts, columns, weights) = model.tables, self.bags
        words = scipy.sparse.csr_array((weights, columns, starts), (len(teaching), len(keys)))[items]
        v, bias = (table[items] - table.mean(axis=0) for table in (tables.v, tables.bias))
        targets = np.column_stack([v, bias, tables.likeness[items]])
        trust = tables.counts[items] / (tables.counts[items] + TRUSTED) + np.float32(1e-6)
        trust /= trust.mean()
        centre, mean = trust @ self.meanings[items] / len(items), trust @ targets / len(items)
        by_word, by_meaning = _ridge(words, MEANING * (self.meanings[items] - centre), targets - mean, trust)
        by_meaning *= MEANING

        index = words.tocsc()
        starts = starts_of(lengths := np.minimum(np.diff(index.indptr), MOST_HOLDERS))
        kept = np.arange(starts[-1]) + np.repeat(index.indptr[:-1] - starts[:-1], lengths)
        mapping = by_word, by_meaning, mean - centre @ by_meaning
        holding = starts, items[index.indices[kept]].astype(np.int32), index.data[kept]
        trusts = np.linalg.norm(tables.likeness[: len(teaching)], axis=1)
        return Reader(keys, rarities, *mapping, *holding, trusts, text_model=self.lesson.dataset.text_model)

    def best_closeness(self) -> float:
        """The weight under which hidden items rank best from their text.

        It is high where titles name a series or a product line, and low where they share words by chance.
        """
        model, histories, rng = self.lesson.model, self.lesson.histories, self.lesson.rng
        items = np.flatnonzero(self.described)
        items = rng.choice(items, min(int(HIDDEN_SHARE * len(items)), MOST_HIDDEN), replace=False)
        hidden = np.isin(np.arange(len(model.item_ids)), items)
        histories = histories.rows(rng.permutation(len(histories))[: 4 * MOST_USERS])
        shown = histories.where(~hidden[histories.items])
        wanted = histories.where(hidden[histories.items]).likes
        users = np.flatnonzero(shown.lengths * wanted.lengths)[:MOST_USERS]
        if len(users) < LEAST_USERS:
            return CLOSENESSES[0]

        starts, entries = entries_of(self.bags.starts, items)
        bags = Bags(starts, self.bags.words[entries], self.bags.weights[entries])
        reader = self.reader(self.described & ~hidden[: len(self.described)])
        preferences, _, _, nearest, shares = reader.estimates(model, bags, self.meanings[items])
        shown, wanted, everything = shown.rows(users), wanted.rows(users), np.full(len(items), True)
        profiles = profiles_of(model, shown, infer_intents(model, shown))
        parts = [
            *zip(preference(profiles, preferences), closeness_to(profiles, nearest, shares), strict=True)
        ]

        def quality(weight: float) -> float:
            lists = padded(items[top(own + weight * close, everything, 10)] for own, close in parts)
            return ranking_metrics(lists, wanted, [10])["ndcg@10"]

        return max(CLOSENESSES, key=quality)


def _ridge(words: scipy.sparse.csr_array, meanings: Floats, targets: Floats, weights: Floats) -> list[Floats]:
    """The coefficients of the words and of the meanings, by conjugate gradients for all targets at once."""
    weights, split = weights[:, None], words.shape[1]

    def back(values: Floats) -> Floats:
        return np.vstack([words.T @ (weights * values), meanings.T @ (weights * values)])

    diagonal = np.vstack([(words * words).T @ weights, np.square(meanings).T @ weights]) + RIDGE
    residual = back(targets)
    solution, direction = np.zeros_like(residual), residual / diagonal
    size = (residual * direction).sum(axis=0)
    for _ in range(STEPS):
        image = back(words @ direction[:split] + meanings @ direction[split:]) + RIDGE * direction
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        solution += step * direction
        residual -= step * image
        scaled, before = residual / diagonal, size
        size = (residual * scaled).sum(axis=0)
        direction = scaled + size / (before + 1e-20) * direction
    return np.split(solution, [split])
