"""The training peer, cornac's VAECF: `python -m benchmarks.training_peer RATINGS.csv`."""

import sys
from pathlib import Path

from cornac.data import Dataset
from cornac.models import VAECF

if __name__ == "__main__":
    rows = [line.split(",") for line in Path(sys.argv[1]).read_text().splitlines()[1:]]
    dataset = Dataset.from_uir([(user, item, float(rating)) for user, item, rating in rows])
    VAECF(k=64, autoencoder_structure=[256], n_epochs=40, batch_size=256).fit(dataset)
