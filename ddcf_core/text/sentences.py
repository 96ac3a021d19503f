"""A sentence embedding model, run by ONNX Runtime."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ddcf_core.arrays import Floats, Ints, unit
from ddcf_core.errors import DDCFError
from ddcf_core.text.words import Wording

MOST_TOKENS = 128
MISSING = "A text model needs the `text` extra, where it trains and where it serves: pip install 'ddcf[text]'"


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise DDCFError(MISSING) from error


@dataclass(frozen=True, eq=False)
class TextModel:
    """Its two files as arrays of bytes, so that a model's folder holds them like any table."""

    network: Ints
    tokenizer: Ints

    @cached_property
    def embed(self) -> Callable[[str], Floats]:
        """A text's vector, of unit length. In a batch, a quantised model's would depend on the others."""
        with needing_extra():
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

        settings = Tokenizer.from_str(self.tokenizer.tobytes().decode())
        settings.truncation, settings.padding = Truncation(MOST_TOKENS), None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.network.tobytes(), options, ["CPUExecutionProvider"])
        tokenizer, wanted = settings.compile(), [each.name for each in session.get_inputs()]

        def embed(text: str) -> Floats:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            tokens = session.run(None, {name: inputs[name] for name in wanted})[0]
            return unit(tokens.reshape(-1, tokens.shape[-1]).sum(axis=0, dtype=np.float32))

        return embed

    @cached_property
    def width(self) -> int:
        return len(self.embed("a"))

    def loaded(self) -> Self:
        """Raises now whatever would keep it from running."""
        self.embed("a")
        return self

    def embed_all(self, texts: Sequence[str]) -> list[Floats]:
        return [self.embed(text) for text in texts]

    def __reduce__(self) -> tuple[type[Self], tuple[Ints, Ints]]:
        """A session cannot be sent to another process."""
        return type(self), (self.network, self.tokenizer)


def meanings_of(wordings: Sequence[Wording], text_model: TextModel | None) -> Floats:
    """[texts, the model's width], with zeros for an empty text. Without a model, the width is zero."""
    meanings = np.zeros((len(wordings), text_model.width if text_model else 0), np.float32)
    if text_model and (texts := {row: each.prose for row, each in enumerate(wordings) if each.prose}):
        meanings[[*texts]] = text_model.embed_all([*texts.values()])
    return meanings
