"""Ranking items that nobody has touched: `python -m benchmarks.new_items DATA [--text-model NAME]`."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import scipy.sparse

from benchmarks.datasets import data_argument, heading, row
from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.lists.query import Query
from ddcf_core.model.tables import Model
from ddcf_core.profiles import profiles_with_contacts
from ddcf_core.records.items import Item, ItemEdit
from ddcf_core.signals.text import Text
from ddcf_core.strategies import recommend
from ddcf_core.text.sentences import TextModel
from ddcf_core.text.words import WORD
from training.config import Config
from training.dataset import Dataset, pairs_of
from training.evaluation.metrics import padded, ranking_metrics
from training.files import Files
from training.pipeline import train_model
from training.signals import Lesson, text
from training.text_models import text_model_for

SETS = {
    "online-retail": ("log.csv", "items.csv"),
    "ml-1m": ("ratings.csv", "items.csv"),
    "ml-latest-small": ("ratings.csv", "movies.csv"),
    "goodbooks": ("ratings.csv", "books.csv"),
}
NEW_SHARE, MOST_USERS = 0.1, 3000


def plain(edit: ItemEdit) -> Item:
    """The title, and the categories or authors. Other columns, such as rating counts, tell the future."""
    authors = str((edit.attributes or {}).get("authors") or "").split(", ")
    return Item(edit.id, edit.title or "", tuple(filter(None, edit.categories or authors)))


def tf_idf(items: list[Item]) -> scipy.sparse.csr_array:
    """The plain words of each title and its categories, at unit length."""
    texts = [{*WORD.findall(" ".join([item.title, *item.categories]).casefold())} for item in items]
    words = [word for text in texts for word in text]
    _, columns, counts = np.unique(words, return_inverse=True, return_counts=True)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    weights = np.log(len(texts) / counts)[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    return scipy.sparse.csr_array((weights, (rows, columns)), (len(texts), len(counts)))


def measure(files: Files, text_model: TextModel | None) -> list[str]:
    """A tenth of the items lose all their rows. Users who liked some get a list of those items alone."""
    log, config, rng = files.log(), Config(), np.random.default_rng(0)
    items = {edit.id: plain(edit) for edit in files.items()}
    hidden = rng.random(len(log.item_ids)) < NEW_SHARE
    past = log.take(~hidden[log.items])
    model = train_model(past, config, catalogue=[*items.values()])
    dataset = Dataset.of(past, model.scoring.kinds, [*items.values()])
    is_new = np.isin(dataset.log.item_ids, np.array(log.item_ids)[hidden])

    pairs = pairs_of(dataset.placed(log), model.scale, dataset.kinds)
    likes = pairs.histories(len(log.user_ids), model.size).likes
    old, wanted = likes.where(~is_new[likes.items]), likes.where(is_new[likes.items])
    users = rng.permutation(np.flatnonzero(old.lengths * wanted.lengths))[:MOST_USERS]
    old, wanted, new = old.rows(users), wanted.rows(users), np.flatnonzero(is_new)
    profiles = profiles_with_contacts(model, pairs.take(~is_new[pairs.items]), log.user_ids)

    def ours(model: Model, allowed: Mask | None) -> Ints:
        queries = [Query(profiles[user], repeats="never", allowed=allowed) for user in users]
        return padded(listing.items for listing in recommend(model, queries))

    words = tf_idf([items.get(item) or Item(item) for item in dataset.log.item_ids])
    liked = scipy.sparse.csr_array((np.ones(len(old.items)), old.items, old.starts), (len(old), model.size))
    likeness: Floats = (liked @ words @ words[new].T).toarray()
    lists = [new[np.argsort(-likeness, kind="stable")[:, :10]], ours(model, is_new)]
    if text_model:  # It changes only the one signal, so the networks need not learn again.
        lesson = Lesson(model, replace(dataset, text_model=text_model), dataset.histories, config, rng)
        signals = [text.learn(lesson) or s if isinstance(s, Text) else s for s in model.signals]
        lists.append(ours(replace(model, signals=signals), is_new))
    peer, *found = (ranking_metrics(each, wanted, [10])["ndcg@10"] for each in lists)
    share = is_new[ours(model, None)].mean()
    return [f"{share:.1%}", f"{peer:.3f}", *(f"{each:.3f} ({each / peer:.2f}×)" for each in found)]


@click.command()
@data_argument
@click.argument("names", nargs=-1, type=click.Choice([*SETS]))
@click.option("--text-model")
def main(data: Path, names: tuple[str, ...], text_model: str | None) -> None:
    heading(["Data", "Share of ordinary lists", "tf-idf", "Words", *filter(None, [text_model])])
    for name in names or SETS:
        log, items = (data / name / file for file in SETS[name])
        row(name, *measure(Files([log], [items]), text_model_for(text_model, None)))


if __name__ == "__main__":
    main()
