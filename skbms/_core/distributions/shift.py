"""Moving a forecast by what is known of its error."""

from typing import NamedTuple

import numpy as np

from ..types import Floats

#: A shift leaves a class at least this share of its probability.
_KEPT = 0.3


class Shift(NamedTuple):
    """For a number, the mean and spread of the error's normal score, which were 0 and 1.

    For classes, the mean is the change in each probability.
    """

    mean: Floats  # (row, output)
    spread: Floats  # (row,)


def shifted_chances(draws: Floats, change: Floats) -> Floats:
    """Of probabilities shaped (row, draw, class). A fall is in proportion, and a rise is added."""
    change, mean = change[:, None], draws.mean(axis=1, keepdims=True) + 1e-300
    moved = draws * (1 + change.clip(max=0) / mean).clip(min=_KEPT) + change.clip(min=0)
    return np.asarray(moved / moved.sum(axis=2, keepdims=True))
