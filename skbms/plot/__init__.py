"""Plots in scikit-learn's Display style. They need matplotlib: install skbms with [plot].

A Display holds computed values. Its ``from_...`` class methods compute and draw them, and
``plot(ax=...)`` draws them again. Each keeps ``ax_`` (an array, for several panels) and
``figure_``.
"""

from ._comparison import ContrastDisplay, PosteriorDisplay, ScoresDisplay, SimplexDisplay
from ._explanation import BeeswarmDisplay, ExplanationDisplay
from ._fit import EvolutionDisplay, RedundancyDisplay, TraceDisplay
from ._forecast import CalibrationDisplay, ForecastDisplay, ResidualDisplay
from ._inspection import RelevanceDisplay, ResponseDisplay, SurfaceDisplay
from ._outlook import OutlookDisplay
from ._record import FanDisplay, ReliabilityDisplay, SkillDisplay
from ._search import EvidenceDisplay

__all__ = [
    "BeeswarmDisplay",
    "CalibrationDisplay",
    "ContrastDisplay",
    "EvidenceDisplay",
    "EvolutionDisplay",
    "ExplanationDisplay",
    "FanDisplay",
    "ForecastDisplay",
    "OutlookDisplay",
    "PosteriorDisplay",
    "RedundancyDisplay",
    "RelevanceDisplay",
    "ReliabilityDisplay",
    "ResidualDisplay",
    "ResponseDisplay",
    "ScoresDisplay",
    "SimplexDisplay",
    "SkillDisplay",
    "SurfaceDisplay",
    "TraceDisplay",
]
