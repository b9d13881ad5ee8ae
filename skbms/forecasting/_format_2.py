"""Reading a forecaster that release 0.2 stored."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from .._data.reading.clock import Step
from ._models import Models
from ._recipe import Recipe
from ._sites import Sites


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Its models read only the stated steps ahead, and knew only the yearly cycle."""
    state = {"site": None, "static": None, **state}
    if "result_" not in state:
        return state
    gap, last, leads, correlation = map(
        state.pop, ("step_", "last_time_", "leads_", "correlation_")
    )
    if gap.dtype == "timedelta64[M]":
        step = Step.monthly(
            int(gap.astype(int)),
            "DateOffset",
            day=31 if (time := pd.Timestamp(last)).is_month_end else time.day,
        )
    else:
        step = Step.fixed(pd.Timedelta(gap), wall=bool(gap >= np.timedelta64(1, "D")))
    recipe = Recipe.of(SimpleNamespace(**state), None)
    recipe = replace(recipe, between=False, cycles=("year",) * recipe.season, text=())
    span, sites = np.array(["NaT", last], dtype="datetime64[us]"), Sites([None], (None,))
    models = Models(recipe, sites, step, span, leads, state["result_"], correlation, "")
    return state | {"result_": models}
