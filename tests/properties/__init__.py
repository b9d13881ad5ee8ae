"""Properties that must hold on any ordinary data, tried on generated tables and records.

`make test` tries a few seeds of each, and `make test-slow` many. To look further, set
SKBMS_SEEDS to a range such as 100:400.
"""

import os

import pytest


def seeds(quick, slow):
    """Parametrises a test by ``seed``."""
    first, last = map(int, os.environ.get("SKBMS_SEEDS", f"{quick}:{slow}").split(":"))
    later = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(first, last))
    return pytest.mark.parametrize("seed", [*range(quick), *later])
