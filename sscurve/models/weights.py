"""Rules by which a `Combination` weighs its members, cell by cell, from the errors known at the origin."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sscurve.core.arrays import Floats, Ints
from sscurve.core.gaps import column_means
from sscurve.core.model import check_count
from sscurve.core.panel import Panel
from sscurve.core.replay import past_errors


@dataclass(frozen=True)
class PastErrors(ABC):
    """Members are replayed from `initial` rows on, every `step` rows.

    An error counts if its target lies in the last `window` rows, or with None anywhere in the data.
    """

    window: int | None = None
    initial: int = 36
    step: int = 6

    replays: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_count("initial", self.initial)
        check_count("step", self.step)
        if self.window is not None:
            check_count("window", self.window, self.step)

    @abstractmethod
    def from_losses(self, mse: Floats) -> Floats:
        """Weights from mean squared errors, both as models × horizons × columns."""

    def learn(self, models: Sequence[Any], panel: Panel, exog: Panel | None, horizons: Ints) -> Floats:
        """The members are compared on the same dates. One with no error at all counts as infinitely bad."""
        origins = np.arange(self.initial, len(panel), self.step)
        losses = np.stack([past_errors(m, panel, origins, horizons, exog) ** 2 for m in models], axis=1)
        if self.window is not None:
            too_old = origins[:, None] + horizons <= len(panel) - self.window
            losses = np.where(too_old[:, None, :, None], np.nan, losses)
        missing = np.isnan(losses)
        incomplete = (missing & ~missing.all(axis=0)).any(axis=1, keepdims=True)
        mse = column_means(np.where(incomplete, np.nan, losses))
        return self.from_losses(np.where(np.isnan(mse), np.inf, mse))


@dataclass(frozen=True)
class BatesGranger(PastErrors):
    """Weights in inverse proportion to mean squared error on a rolling window; equal until one is known."""

    window: int | None = 60

    def from_losses(self, mse: Floats) -> Floats:
        least = mse.min(axis=0)
        merit = np.divide(least, mse, out=np.ones_like(mse), where=mse > least)
        return merit / merit.sum(axis=0)


@dataclass(frozen=True)
class Winner(PastErrors):
    """All the weight on the least mean squared error; on the first member in a tie, or until one is known."""

    def from_losses(self, mse: Floats) -> Floats:
        return np.moveaxis(np.eye(len(mse))[mse.argmin(axis=0)], -1, 0)
