"""Reading the fits that release 0.2 stored, in format 2. They had no schema."""

from typing import Any

import numpy as np

from .._core.distributions.units import Limit
from .._data.features.encoder import Encoder
from .._data.reading.schema import Schema

#: Release 0.2 held a guessed limit for certain. These odds leave its forecasts as they were.
_LOG_ODDS = 100.0


def schema(encoder: Encoder, state: dict[str, Any]) -> Schema:
    """Columns that the encoder does not use may hold anything. No number is a code."""
    names = list(state.get("feature_names_in_", range(state["n_features_in_"])))
    numeric = {*encoder.numbers.columns, *(() if encoder.flagged is None else encoder.flagged)}
    levels: dict[int, list[str]] = {k: [] for k in range(len(names)) if k not in numeric}
    return Schema(names, levels | {c.column: c.levels for c in encoder.categories})


def upgraded(record: str, fields: dict[str, Any], state: dict[str, Any]) -> dict[str, Any]:
    """A stored record's fields, as its class now takes them."""
    if record in ("BayesianFit", "GeneticFit"):
        fields["schema"] = schema(fields["encoder"], state)
    if record == "Decision":
        return {"chosen": fields["chosen"]}
    if record == "Units" and fields.pop("guessed"):
        ends = zip((-1, 1), fields["support"], strict=False)
        fields["limits"] = tuple(Limit(side, v, _LOG_ODDS) for side, v in ends if np.isfinite(v))
    return fields


def bayesian(state: dict[str, Any]) -> dict[str, Any]:
    """A Bayesian network's state, with the parameter and the attributes that it lacked."""
    state = {"sampler": "hybrid", "local_effect": False, **state}
    if "result_" not in state:
        return state
    hidden = state["result_"].posterior.network.hidden
    return state | {
        "sampler_": state["sampler"],
        "hidden_layer_sizes_": hidden,
        "sample_stats_": {},
        "local_effect_": False,
    }
