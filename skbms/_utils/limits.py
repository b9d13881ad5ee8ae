"""Size limits, checked before memory is taken."""

import math
from typing import Any

from .._core.model.network import Network

MAX_ROWS = 5_000_000
MAX_INPUTS = 2_000
MAX_FEATURES = 6_000
MAX_CLASSES = 1_000
MAX_WEIGHTS = 100_000
#: For each of: the data in float64, one chain's activations, the stored draws, and any output.
MAX_BYTES = 2 * 2**30


def check_bytes(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{what} would take about {n_bytes / 2**30:.1f} GiB, over the limit of "
            f"{MAX_BYTES / 2**30:.0f} GiB. {remedy}"
        )


def check_output(what: str, *shape: int) -> None:
    """Refuse a result of this shape if it is too large to hold."""
    size = " x ".join(f"{length:,}" for length in shape)
    check_bytes(8 * math.prod(shape), f"{what} ({size})", "Ask for fewer, or pass X in parts.")


def check_features(n_features: int, n_rows: int) -> None:
    remedy = "Use fewer columns, or merge the rare levels of categories."
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"The columns of X make at least {n_features:,} features, over the limit of "
            f"{MAX_FEATURES:,}. {remedy}"
        )
    check_bytes(4 * n_features * n_rows, f"{n_features:,} features of {n_rows:,} rows", remedy)


def check_weights(network: Network) -> None:
    if network.n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"This network has {network.n_weights:,} weights, over the limit of {MAX_WEIGHTS:,}. "
            "Lower hidden_layer_sizes or use fewer inputs."
        )


def check_network_size(network: Network, n_rows: int, batched: bool = False) -> None:
    """If it is ``batched``, only the outputs are held for all the rows."""
    check_weights(network)
    what = f"The activations of {sum(network.hidden):,} units on {n_rows:,} rows"
    held = 2 * network.n_outputs if batched else network.n_tape_rows
    check_bytes(4 * n_rows * held, what, "Use fewer rows or units.")


def check_table_size(X: Any) -> None:
    """Refuse an oversized table from its shape, before anything is copied."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2:
        check_shape(*shape)


def check_shape(*shape: int) -> None:
    """Of a table's rows and inputs."""
    for count, limit, what in zip(shape, (MAX_ROWS, MAX_INPUTS), ("rows", "inputs"), strict=True):
        if count > limit:
            raise ValueError(
                f"X has {count:,} {what} (about {8 * shape[0] * shape[1] / 2**30:.1f} GiB), "
                f"over the limit of {limit:,}. Fit on a subset of the {what}."
            )
    check_bytes(8 * shape[0] * shape[1], "X", "Fit on a subset of the rows or inputs.")
