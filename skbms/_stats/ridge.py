"""A quick linear fit, for the choices that come before any sampling."""

import numpy as np

from .._core.types import Floats, Singles

_PENALTIES = np.logspace(-3, 4, 15)


class Ridge:
    """Ridge regression of any target on the same inputs, with its penalty by leave-one-out."""

    def __init__(self, X: Singles, weight: Floats) -> None:
        self.share, self.root = weight / weight.sum(), np.sqrt(weight / weight.mean())
        centred = (X - self.share @ X) * self.root[:, None]
        if X.shape[1] <= len(X):
            squares, vectors = np.linalg.eigh(centred.T @ centred)
            self.basis = centred @ vectors / np.sqrt(squares.clip(min=1e-9))
        else:
            squares, self.basis = np.linalg.eigh(centred @ centred.T)
        squares = squares.clip(min=0)[:, None]
        self.shrink = squares / (squares + _PENALTIES)
        self.slack = (1 - self.share[:, None] - self.basis**2 @ self.shrink).clip(min=1e-6)

    @property
    def leverage(self) -> Floats:
        """How far each row's inputs are from the others', under the least penalty."""
        return (1 - self.slack[:, 0]) / self.share

    def residuals(self, y: Floats) -> tuple[Floats, Floats]:
        """With each row in the fit, and with it left out."""
        target = (y - self.share @ y) * self.root
        errors = target[:, None] - self.basis @ (self.shrink * (target @ self.basis)[:, None])
        best = ((errors / self.slack) ** 2).sum(axis=0).argmin()
        inside = errors[:, best] / self.root
        return inside, inside / self.slack[:, best]
