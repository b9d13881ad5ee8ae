"""Checks of parameters, shared by all the estimators."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from .._core.types import Floats


def check_choice(value: Any, name: str, options: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in options:
        raise ValueError(f"{name} must be one of {list(options)}, got {value!r}.")


def check_count(value: Any, name: str, least: int = 1, optional: bool = False) -> None:
    if not (optional and value is None):
        check_scalar(value, name, numbers.Integral, min_val=least)


def check_number(
    value: Any, name: str, low: float = -np.inf, high: float = np.inf, closed: str = "both"
) -> None:
    check_scalar(value, name, numbers.Real, min_val=low, max_val=high, include_boundaries=closed)
    if not np.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value}.")


def check_flag(value: Any, name: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")


def check_levels(levels: Any, name: str) -> Floats:
    values = np.atleast_1d(np.asarray(levels, dtype=float))
    if values.ndim > 1 or not values.size or not ((values > 0) & (values < 1)).all():
        raise ValueError(
            f"{name} must lie strictly between 0 and 1 (write 0.9 for 90%), got {levels!r}."
        )
    return values


def central_levels(coverage: float) -> Floats:
    """The two quantile levels of a central interval."""
    (width,) = check_levels(coverage, "coverage")
    return np.array([(1 - width) / 2, (1 + width) / 2])


def layer_sizes(value: Any) -> tuple[int, ...]:
    """``hidden_layer_sizes`` as a tuple, which is empty for the linear model."""
    sizes = tuple(value) if isinstance(value, tuple | list | np.ndarray) else (value,)
    whole = all(isinstance(s, numbers.Integral) and not isinstance(s, bool) for s in sizes)
    if whole and sizes in ((), (0,)):
        return ()
    if not whole or min(sizes) < 1:
        raise ValueError(
            "hidden_layer_sizes must be 0 (the linear model), a positive integer or a tuple of "
            f"positive integers, got {value!r}."
        )
    return tuple(int(size) for size in sizes)


def fixed_seed(random_state: Any) -> int:
    """None draws from NumPy's global state, as in scikit-learn."""
    if random_state is None:
        random_state = check_random_state(None)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    check_count(random_state, "random_state", 0)
    return int(random_state)


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Independent seeds. Asking for more leaves the first ones the same."""
    sequence = np.random.SeedSequence(fixed_seed(random_state))
    return sequence.generate_state(count, np.uint64).tolist()
