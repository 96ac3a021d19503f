"""Training settings. The defaults are the `default` preset; `paper` lists how the paper differs."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, ValidationError

from ddcf_core.errors import InputError

Share = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Size = Annotated[int, Field(ge=1, le=1024)]

# (ratings, channels). A ladder, so that the count seldom changes as data grows.
CHANNELS = ((500_000, 50), (100_000, 24), (30_000, 12), (2_000, 8), (200, 4), (0, 2))

# The defaults that differ where the networks learn what comes next. Tied weights need no dropout.
IN_ORDER = {
    "preference_kl": 0.06,
    "input_dropout": 0.25,
    "hidden_dropout": 0.0,
    "weight_decay": 0.2,
    "patience": 6,
}


class Schedule(NamedTuple):
    """The settings of optimisation that follow the data's size, unless they are given."""

    batch_size: int
    learning_rate: float
    weight_decay: float
    intent_epochs: int
    patience: int


class Config(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """None means "follow the data's size"."""

    seed: int = Field(default=0, ge=0, lt=2**32)

    # The paper's constants
    channels: Size | None = None  # K
    top_channels: Size = 3  # L
    dimensions: Size = 64  # d
    hidden: Size = 128
    alpha: Positive = 1.0  # α of the Dirichlet prior
    temperature: Positive = 0.4  # τ
    contrast_temperature: Positive = 0.2  # τ_c
    intent_kl: Weight = 0.2  # η in Equation 6
    preference_kl: Weight = 0.01  # L · η in Equation 11, as it weighs the mean over the channels
    item_intent_weight: Weight = 1.0  # λ2
    preference_weight: Weight = 1.0  # λ3
    contrast_weight: Weight = 0.0  # λ4
    augment_dropout: Share = 0.1  # node and edge dropout in Equation 12
    intents_from_likes: bool = False  # DDCF-n

    # Departures from the paper
    responsibilities: bool = True
    freeze_intents: bool = True
    context: float = Field(default=0.7, ge=0, le=1)
    masked_targets: bool = True
    svd_start: bool = True
    item_bias: bool = True
    neighbours: int | None = Field(default=None, ge=0, le=2000)  # per item
    taste_factors: int = Field(default=24, ge=0, le=1024)
    recency: bool = True
    order: bool = True  # where ratings have times, the networks learn what comes next
    half_life: Positive | None = None  # of a rating in that training, in later ratings
    fit_blend: bool = True
    learn_kinds: bool = True
    live: bool = True  # trends, repeats, fatigue and dislikes
    replay: bool = True
    text: bool = True
    text_model: str | None = None  # a name on the hub, a folder or "none"; by default the previous model's

    quick_share: Share = 0.05  # The networks learn again once this share of the data is new.

    # Optimisation
    intent_epochs: int | None = Field(default=None, ge=0)
    epochs: int = Field(default=60, ge=1)  # at most
    warmup_epochs: int = Field(default=3, ge=1)
    patience: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=2)
    learning_rate: Positive | None = None
    weight_decay: Share | None = None  # per epoch
    input_dropout: Share = 0.35
    hidden_dropout: Share = 0.3

    @classmethod
    def of(cls, preset: str = "default", file: Path | None = None, **settings: Any) -> Self:
        """A preset, overridden by a TOML file, overridden by the settings that are not None."""
        try:
            written = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
        except ValueError as error:
            raise InputError(f"{file} is not TOML ({error}). Write lines such as `channels = 30`.") from error
        given = {name: value for name, value in settings.items() if value is not None}
        try:
            return cls(**PRESETS[preset] | written | given)
        except ValidationError as error:
            faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
            raise InputError(f"Bad training setting. {faults}. docs/model.md lists the settings.") from error

    def for_histories(self, ordered: bool, length: float) -> Self:
        """For histories of this mean length. The result has a `half_life` only if order is to be learned."""
        if not (ordered and self.order):
            return self.model_copy(update={"half_life": None})
        usual = IN_ORDER | {"half_life": min(max(length / 3, 2), 30)}
        return self.model_copy(update=usual | self.model_dump(exclude_unset=True, exclude_none=True))

    def sized(self, users: int, items: int, ratings: int) -> Schedule:
        """`users` are the histories in an epoch."""
        batch_size = self.batch_size or min(max(users // 24, 32), 512)
        usual = Schedule(
            batch_size=batch_size,
            learning_rate=(0.005 if self.half_life else 0.01) * min(batch_size / 256, 1) ** 0.5,
            # The fewer ratings an item has, the sooner its weights learn them by heart.
            weight_decay=min(0.025 * (200 * items / ratings) ** 0.45, 0.1),
            intent_epochs=min(max(100 * batch_size // users, 3), 6),
            patience=8 if ratings < 400_000 else 3,  # Epochs are noisy and cheap on little data.
        )
        return usual._replace(**self.model_dump(include=set(Schedule._fields), exclude_none=True))

    def channels_for(self, ratings: int, items: int, previous: int = 0) -> int:
        """Clients rely on intent numbers, so channels are only dropped once the data has shrunk a lot."""
        if self.channels:
            return min(self.channels, items)
        fitting = next(channels for least, channels in CHANNELS if ratings >= least)
        fitting = min(fitting, max(items // 2, 1))
        return previous if fitting < previous <= min(2 * fitting, items) else fitting


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "dimensions": 67,
        "hidden": 256,
        "preference_kl": 0.6,  # η = 0.2 for each of the L = 3 channels
        "contrast_weight": 0.001,
        "responsibilities": False,
        "freeze_intents": False,
        "context": 0.0,
        "masked_targets": False,
        "svd_start": False,
        "item_bias": False,
        "neighbours": 0,
        "taste_factors": 0,
        "recency": False,
        "order": False,
        "fit_blend": False,
        "live": False,
        "replay": False,
        "text": False,
        "quick_share": 0.0,
        "epochs": 200,
        "warmup_epochs": 10,
        "patience": 25,
        "learning_rate": 0.003,
        "weight_decay": 0.0,
        "input_dropout": 0.5,
        "hidden_dropout": 0.0,
    },
}
