"""The sampler and the layers that "auto" stands for."""

from typing import Any

from .._core.model.network import Network
from .._core.model.rows import Rows
from .._core.sampling.samplers import EXACT_ROWS, MINIBATCH, Sampler, choose_sampler
from .._utils.limits import MAX_WEIGHTS
from .._utils.validation import layer_sizes

DEFAULT_LAYERS = (16, 16)
#: For minibatches, the layers beyond so many rows. There a third layer gained more than width.
_GROWN = {EXACT_ROWS[0]: (32, 16, 16), 20_000: (48, 32, 32)}


def stated_layers(value: Any) -> tuple[int, ...]:
    """``hidden_layer_sizes`` as a tuple. For "auto", that is the least that it can stand for."""
    return DEFAULT_LAYERS if _is_auto(value) else layer_sizes(value)


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def choose(
    layers: Any, sampler: str, rows: Rows, pilot: bool = False
) -> tuple[tuple[int, ...], Sampler]:
    """From ``hidden_layer_sizes`` and ``sampler``. A ``pilot`` grows only once."""
    hidden, (n_rows, n_features) = stated_layers(layers), rows.X.shape
    chosen = choose_sampler(sampler, hidden, n_rows)
    if _is_auto(layers) and chosen is MINIBATCH:
        for least, grown in list(_GROWN.items())[: 1 if pilot else None]:
            if n_rows > least and 2 * Network(n_features, grown).n_weights < MAX_WEIGHTS:
                hidden = grown
    return hidden, chosen
