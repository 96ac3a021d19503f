"""Ranking items that nobody has touched: `python -m benchmarks.new_items DATA [--text-model NAME]`."""

from pathlib import Path

import click
import numpy as np
import scipy.sparse

from benchmarks.datasets import data_argument, heading, row
from ddcf_core.arrays import Floats, Ints, Mask
from ddcf_core.items import Item
from ddcf_core.profiles import profiles_with_contacts
from ddcf_core.strategies import Query, recommend
from ddcf_core.text.words import WORD
from training.config import Config
from training.dataset import Dataset, pairs_of
from training.evaluation.metrics import padded, ranking_metrics
from training.files import Files
from training.pipeline import train_model

SETS = {
    "online-retail": ("log.csv", "items.csv"),
    "ml-1m": ("ratings.csv", "items.csv"),
    "ml-latest-small": ("ratings.csv", "movies.csv"),
    "goodbooks": ("ratings.csv", "books.csv"),
}
NEW_SHARE, MOST_USERS = 0.1, 3000


def tf_idf(items: list[Item]) -> scipy.sparse.csr_array:
    """The plain words of each title and its categories, at unit length."""
    texts = [{*WORD.findall(" ".join([item.title, *item.categories]).casefold())} for item in items]
    words = [word for text in texts for word in text]
    _, columns, counts = np.unique(words, return_inverse=True, return_counts=True)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    weights = np.log(len(texts) / counts)[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    return scipy.sparse.csr_array((weights, (rows, columns)), (len(texts), len(counts)))


def measure(files: Files, config: Config) -> list[float | str]:
    """A tenth of the items lose all their rows. Users who liked some get a list of those items alone."""
    log, rng = files.log(), np.random.default_rng(config.seed)
    items = {edit.id: Item(edit.id).edited(edit) for edit in files.items()}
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

    def ours(allowed: Mask | None) -> Ints:
        queries = [Query(profiles[user], repeats="never", allowed=allowed) for user in users]
        return padded(listing.items for listing in recommend(model, queries))

    words = tf_idf([items.get(item) or Item(item) for item in dataset.log.item_ids])
    liked = scipy.sparse.csr_array((np.ones(len(old.items)), old.items, old.starts), (len(old), model.size))
    likeness: Floats = (liked @ words @ words[new].T).toarray()
    lists = new[np.argsort(-likeness, kind="stable")[:, :10]], ours(is_new)
    peer, ddcf = (ranking_metrics(each, wanted, [10])["ndcg@10"] for each in lists)
    return [peer, ddcf, f"{ddcf / peer:.2f}", f"{is_new[ours(None)].mean():.1%}"]


@click.command()
@data_argument
@click.argument("names", nargs=-1, type=click.Choice([*SETS]))
@click.option("--text-model")
def main(data: Path, names: tuple[str, ...], text_model: str | None) -> None:
    heading(["Data", "tf-idf", "DDCF", "Ratio", "Their share of ordinary lists"])
    for name in names or SETS:
        log, items = (data / name / file for file in SETS[name])
        row(name, *measure(Files([log], [items]), Config(text_model=text_model)))


if __name__ == "__main__":
    main()
