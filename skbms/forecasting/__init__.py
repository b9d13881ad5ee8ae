"""Forecasting a record of series, at several leads."""

from ._forecaster import LagForecaster
from ._hindcast import Hindcast

__all__ = ["Hindcast", "LagForecaster"]
