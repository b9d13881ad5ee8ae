"""What `predict` returns, and how far each posterior draw would put it from there."""

from typing import Any

import numpy as np

from .._core.distributions.predictive import ClassForecast
from .._core.types import Floats
from .._data.reading.frames import Columns
from .._estimators.predictive import gather
from .._utils.validation import check_levels
from .._utils.wrappers import innermost, unwrap


class Output:
    """The mean, a quantile or the classes' probabilities, of a network behind any wrappers."""

    def __init__(self, estimator: Any, quantile: float | None) -> None:
        self.estimator, self.network = estimator, unwrap(estimator, needs="predict_draws")[0]
        classes = getattr(self.network, "classes_", [None])
        #: Of two classes, the second says it all.
        self.classes = list(classes[1:] if len(classes) == 2 else classes)
        self.level, self.name = None, "mean forecast"
        if hasattr(self.network, "classes_"):
            self.name = "probability" + f" of {classes[1]}" * (len(classes) == 2)
            if quantile is not None:
                raise ValueError("Classes have no quantiles. Leave `quantile` out.")
        elif quantile is not None:
            if np.ndim(quantile):
                raise ValueError(f"quantile must be one level, such as 0.9, got {quantile!r}.")
            self.level, self.name = check_levels(quantile, "quantile"), f"{quantile:g} quantile"

    def reads(self, X: Any) -> bool:
        """Whether the network takes X as it is, with no transformer between."""
        return unwrap(self.estimator, X, "predict_draws")[1] is X

    def columns(self, X: Any) -> Columns:
        """X through the network's schema, which is of these columns only if it `reads` them."""
        return self.network.result_.schema.read(X, self.network)

    def _read(self, _: slice, forecast: Any) -> Floats:
        if isinstance(forecast, ClassForecast):
            centre, draws = forecast.point(), forecast.draws
        else:
            centre = (
                forecast.quantiles(self.level)
                if self.level is not None
                else forecast.point()[:, None]
            )
            draws = forecast.plain.by_draw(self.level)[..., None]
        centred = draws + (centre - draws.mean(axis=1))[:, None]
        return np.asarray(centred[..., -len(self.classes) :])

    def __call__(self, X: Any) -> Floats:
        """Shaped (row, draw, class). The mean over the draws is exactly the forecast."""
        model, inputs = innermost(self.estimator, X, "_forecaster")
        return gather(model, inputs, True, self._read)
