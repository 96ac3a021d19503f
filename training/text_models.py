"""Finding the sentence embedding model that a training is to use."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ddcf_core.arrays import Floats
from ddcf_core.errors import DDCFError, InputError
from ddcf_core.model.tables import Model
from ddcf_core.signals.text import Text
from ddcf_core.text.sentences import TextModel, needing_extra

NONE = "none"
TOKENIZER = "tokenizer.json"
# The quantised network is a quarter of the size and over twice as quick.
NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
REMEDY = f"Name a model with {TOKENIZER} and onnx/model.onnx, such as Xenova/all-MiniLM-L6-v2, or its folder."


class Remembering(TextModel):
    """One training reads the same texts several times. It embeds them once, on all cores."""

    @cached_property
    def _seen(self) -> dict[str, Floats]:
        return {}

    def embed_all(self, texts: Sequence[str]) -> list[Floats]:
        if unseen := [*dict.fromkeys(text for text in texts if text not in self._seen)]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                vectors = tqdm(pool.map(self.embed, unseen), "Text", len(unseen), leave=False, disable=None)
                self._seen.update(zip(unseen, vectors, strict=True))
        return [self._seen[text] for text in texts]


def text_model_for(name: str | None, previous: Model | None) -> TextModel | None:
    """The one that is named, or else the previous model's."""
    if name is None:
        texts = [signal for signal in (previous.signals if previous else ()) if isinstance(signal, Text)]
        return next((Remembering(t.network, t.tokenizer).loaded() for t in texts if len(t.network)), None)
    if name == NONE:
        return None
    files = (np.fromfile(_found(name, choices), np.uint8) for choices in (NETWORKS, [TOKENIZER]))
    try:
        return Remembering(*files).loaded()
    except DDCFError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no common class.
        raise InputError(f"The text model {name} cannot be run ({error}). {REMEDY}") from error


def _found(name: str, choices: Sequence[str]) -> Path:
    """The first of these files that the folder has, or else the hub's model of that name."""
    folder, cause = Path(name).expanduser(), ""
    for choice in choices:
        if (folder / choice).is_file():
            return folder / choice
    if not folder.is_dir():
        with needing_extra():
            from huggingface_hub import hf_hub_download
        for choice in choices:
            try:
                return Path(hf_hub_download(name, choice))
            except Exception as error:
                cause = f" It is no folder, and the hub says: {str(error).splitlines()[0]}"
    raise InputError(f"No {choices[-1]} was found in the text model {name}.{cause} {REMEDY}")
