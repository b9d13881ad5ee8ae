"""Checks of data and parameters, shared by all the estimators."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length, check_scalar, column_or_1d
from sklearn.utils.validation import validate_data

from ._core.kernels import Floats, Ints
from ._core.network import Network

MAX_ROWS = 5_000_000
MAX_INPUTS = 2_000
MAX_WEIGHTS = 100_000
#: For each of: the data in float64, one chain's activations, and the stored draws.
MAX_BYTES = 2 * 2**30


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
    """None takes fresh entropy, and leaves NumPy's global state alone."""
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    check_count(random_state, "random_state", 0)
    return int(random_state)


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Independent seeds. Asking for more leaves the first ones the same."""
    sequence = np.random.SeedSequence(fixed_seed(random_state))
    return sequence.generate_state(count, np.uint64).tolist()


def check_bytes(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{what} would take about {n_bytes / 2**30:.1f} GiB, over the limit of "
            f"{MAX_BYTES / 2**30:.0f} GiB. {remedy}"
        )


def check_network_size(network: Network, n_rows: int) -> None:
    if network.n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"This network has {network.n_weights:,} weights, over the limit of {MAX_WEIGHTS:,}. "
            "Lower hidden_layer_sizes or use fewer inputs."
        )
    what = f"The activations of {sum(network.hidden):,} units on {n_rows:,} rows"
    check_bytes(4 * n_rows * network.n_tape_rows, what, "Use fewer rows or units.")


def check_table_size(X: Any) -> None:
    """Refuse an oversized table from its shape, before anything is copied."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2:
        return
    for count, limit, what in zip(shape, (MAX_ROWS, MAX_INPUTS), ("rows", "inputs"), strict=True):
        if count > limit:
            raise ValueError(
                f"X has {count:,} {what} (about {8 * shape[0] * shape[1] / 2**30:.1f} GiB), "
                f"over the limit of {limit:,}. Fit on a subset of the {what}."
            )
    check_bytes(8 * shape[0] * shape[1], "X", "Fit on a subset of the rows or inputs.")


def name_rows(data: Any, mask: NDArray[np.bool_]) -> str:
    """'3 rows (a, b, c)', by index label where the data has an index."""
    rows, index = np.flatnonzero(mask), _index(data)
    labels = [str(row if index is None else index[row]) for row in rows[:5]]
    shown = ", ".join(label.removesuffix(" 00:00:00") for label in labels)
    return f"{len(rows)} row{'s' * (len(rows) > 1)} ({shown}{', ...' * (len(rows) > 5)})"


def _first_non_number(column: Any) -> str | None:
    for cell in np.asarray(column, dtype=object):
        try:
            float(cell)
        except (TypeError, ValueError):
            if str(cell) not in ("<NA>", "None"):
                return str(cell)
    return None


def check_inputs(estimator: Any, X: Any, *, fitting: bool) -> Floats:
    """X as finite float64. Records its columns when ``fitting``, and else checks them."""
    if fitting:
        check_table_size(X)
    options = {"dtype": np.float64, "order": "C", "ensure_min_samples": 2 if fitting else 1}
    try:
        values = validate_data(estimator, X, reset=fitting, ensure_all_finite=False, **options)
    except (TypeError, ValueError) as error:
        names = list(getattr(X, "columns", ()))
        found = {name: _first_non_number(X[name]) for name in names if names.count(name) == 1}
        text = {name: cell for name, cell in found.items() if cell is not None}
        if not text:
            raise
        raise ValueError(
            f"These columns of X are not numeric: {list(text)}, with cells such as "
            f"{list(text.values())}. Mend stray cells, encode categories (OneHotEncoder in a "
            "Pipeline), and move dates to the index."
        ) from error
    if fitting:
        check_table_size(values)
    bad = ~np.isfinite(values)
    if bad.any():
        columns = getattr(estimator, "feature_names_in_", np.arange(values.shape[1]))
        raise ValueError(
            f"X contains NaN or infinity in {name_rows(X, bad.any(axis=1))}, in columns "
            f"{columns[bad.any(axis=0)][:10].tolist()}. Drop those rows, or fill them "
            "(SimpleImputer in a Pipeline)."
        )
    return np.asarray(values)


def check_target(y: Any, X: Any = None, name: str = "y") -> Floats:
    """One finite number for each row of X."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    try:
        values = check_array(
            y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name=name
        )
    except ValueError as error:
        raise ValueError(f"{name} must be a column of numbers: {error}") from error
    if values.ndim == 2 and values.shape[1] > 1:
        raise ValueError(
            f"{name} has {values.shape[1]} columns, but must be a 1d array. Fit one model for "
            "each column (MultiOutputRegressor)."
        )
    values = column_or_1d(values, warn=True)
    check_consistent_length(X, values)
    if not np.isfinite(values).all():
        rows = name_rows(y, ~np.isfinite(values))
        raise ValueError(f"{name} contains NaN or infinity in {rows}. Drop those rows.")
    first, second = time_index(X), time_index(y)
    differ = first is not None and second is not None and not first.equals(second)
    if differ and first.sort_values().equals(second.sort_values()):
        raise ValueError(
            f"{name} has the same dates as the other data in a different order. Rows are "
            f"matched by position, so align them first: {name}.loc[X.index]."
        )
    return np.asarray(values)


def _index(data: Any) -> Any:
    return data.index if hasattr(data, "iloc") else None


def _holds_times(index: Any) -> bool:
    return index.dtype.kind in "mM" or index.inferred_type in ("period", "date", "datetime")


def time_index(*tables: Any) -> Any:
    """The first pandas index among these that holds times, or None.

    In a MultiIndex the time goes last, so that sorting keeps each station's series together.
    """
    for index in map(_index, tables):
        if index is None:
            continue
        timed = [_holds_times(index.get_level_values(k)) for k in range(index.nlevels)]
        if any(timed):
            return index if index.nlevels == 1 else index.reorder_levels(np.argsort(timed).tolist())
    return None


def time_order(index: Any) -> Ints:
    """Row positions in time order. Rows with the same time keep the order given."""
    return np.argsort(index.factorize(sort=True)[0], kind="stable")
